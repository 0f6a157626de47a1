#pragma once

#include "common/evidence/record.hpp"

// Parameters and results of `evidence.*`. Member names are JSON keys, and a promise to users.
// A time is a date, a date and time (UTC unless it has an offset), or an age such as "90m" or "7d".
namespace sandboxd::rpc {

inline constexpr std::uint64_t maxEvidenceListEntries = 500;

struct EvidenceListRequest {
    std::optional<std::string> policy;
    std::optional<evidence::Status> status;
    std::optional<std::string> service;
    /// Runs asked for at or after this time.
    std::optional<std::string> since;
    /// Runs asked for before this time.
    std::optional<std::string> until;
    std::uint64_t limit = 20;
    /// An earlier answer's `next`.
    std::optional<std::uint64_t> after;
};
BOOST_DESCRIBE_STRUCT(EvidenceListRequest, (), (policy, status, service, since, until, limit, after))

struct EvidenceSummary {
    std::uint64_t sequence = 0;
    std::string runId;
    std::string timestamp;
    evidence::Status status = evidence::Status::Failed;
    evidence::Verdict verdict = evidence::Verdict::Failed;
    std::string policy;
    std::optional<std::string> service;
    std::optional<std::string> sandbox;
    std::optional<std::string> parentRunId;
    Nullable<int> exitCode;
    std::uint64_t durationMs = 0;
    /// Its start, if it is long.
    std::vector<std::string> command;
};
BOOST_DESCRIBE_STRUCT(EvidenceSummary, (),
                      (sequence, runId, timestamp, status, verdict, policy, service, sandbox, parentRunId, exitCode,
                       durationMs, command))

struct EvidenceList {
    /// Newest first.
    std::vector<EvidenceSummary> records;
    /// Given when more records match.
    std::optional<std::uint64_t> next;
};
BOOST_DESCRIBE_STRUCT(EvidenceList, (), (records, next))

/// The records from `after` + 1 to `through`, by sequence number.
struct EvidenceRange {
    std::uint64_t after = 0;
    std::uint64_t through = 0;
};
BOOST_DESCRIBE_STRUCT(EvidenceRange, (), (after, through))

struct EvidenceExportRequest {
    /// An earlier answer's `next`.
    std::optional<EvidenceRange> range;
};
BOOST_DESCRIBE_STRUCT(EvidenceExportRequest, (), (range))

struct EvidenceExportPage {
    /// Lines of the export, without their line feeds.
    std::vector<std::string> lines;
    /// What is left of the records that there were at the first call.
    std::optional<EvidenceRange> next;
};
BOOST_DESCRIBE_STRUCT(EvidenceExportPage, (), (lines, next))

struct EvidenceVerifyRequest {
    /// The public key that must have signed, in hexadecimal.
    std::optional<std::string> key;
    /// The JSON text of a head that the ledger must still reach.
    std::optional<std::string> head;
    /// Whether to send `evidence.progress` notifications.
    bool progress = false;
};
BOOST_DESCRIBE_STRUCT(EvidenceVerifyRequest, (), (key, head, progress))

struct EvidenceProgress {
    std::uint64_t checked = 0;
    std::uint64_t total = 0;
};
BOOST_DESCRIBE_STRUCT(EvidenceProgress, (), (checked, total))

/// At least one is needed. With both, a record goes only if both let it.
struct EvidencePruneRequest {
    /// How many of the newest records stay.
    std::optional<std::uint64_t> keep;
    /// Records go from the oldest on, up to the first whose run was asked for at or after this time.
    std::optional<std::string> before;
};
BOOST_DESCRIBE_STRUCT(EvidencePruneRequest, (), (keep, before))

struct EvidencePruned {
    std::uint64_t removed = 0;
    std::uint64_t kept = 0;
};
BOOST_DESCRIBE_STRUCT(EvidencePruned, (), (removed, kept))

} // namespace sandboxd::rpc
