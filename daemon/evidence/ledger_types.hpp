#pragma once

#include "common/evidence/record.hpp"

// What the ledger is asked, and what it answers. A time is what `parseTimeBound` takes.
namespace sandboxd::evidence {

struct LedgerSize {
    std::uint64_t records = 0;
    std::uint64_t bytes = 0;
};
BOOST_DESCRIBE_STRUCT(LedgerSize, (), (records, bytes))

inline constexpr std::uint64_t maxListedRecords = 500;

struct RecordFilter {
    std::optional<std::string> policy;
    std::optional<Status> status;
    std::optional<std::string> service;
    /// Runs asked for at or after this time.
    std::optional<std::string> since;
    /// Runs asked for before this time.
    std::optional<std::string> until;
    std::uint64_t limit = 20;
    /// An earlier list's `next`.
    std::optional<std::uint64_t> after;
};
BOOST_DESCRIBE_STRUCT(RecordFilter, (), (policy, status, service, since, until, limit, after))

struct RecordSummary {
    std::uint64_t sequence = 0;
    std::string runId;
    std::string timestamp;
    Status status = Status::Failed;
    Verdict verdict = Verdict::Failed;
    std::string policy;
    std::optional<std::string> service;
    std::optional<std::string> sandbox;
    std::optional<std::string> parentRunId;
    Nullable<int> exitCode;
    std::uint64_t durationMs = 0;
    /// Its start, if it is long.
    std::vector<std::string> command;
};
BOOST_DESCRIBE_STRUCT(RecordSummary, (),
                      (sequence, runId, timestamp, status, verdict, policy, service, sandbox, parentRunId, exitCode,
                       durationMs, command))

struct RecordList {
    /// Newest first.
    std::vector<RecordSummary> records;
    /// Given when more records match.
    std::optional<std::uint64_t> next;
};
BOOST_DESCRIBE_STRUCT(RecordList, (), (records, next))

/// The records from `after` + 1 to `through`.
struct SequenceRange {
    std::uint64_t after = 0;
    std::uint64_t through = 0;
};
BOOST_DESCRIBE_STRUCT(SequenceRange, (), (after, through))

/// At least one is needed. With both, a record goes only if both let it.
struct Retention {
    /// How many of the newest records stay.
    std::optional<std::uint64_t> keep;
    /// Records go from the oldest on, up to the first whose run was asked for at or after this time.
    std::optional<std::string> before;
};
BOOST_DESCRIBE_STRUCT(Retention, (), (keep, before))

} // namespace sandboxd::evidence
