#include "daemon/evidence/stored_summary.hpp"

#include "common/evidence/seal.hpp"
#include "common/json/codec.hpp"
#include "common/text/prefix.hpp"

namespace sandboxd::evidence {

/// Part of the ledger's format. `verify` makes each summary again and compares the bytes, so a new member must be
/// one that older records lack.
struct StoredSummary {
    std::uint64_t sequence = 0;
    std::string sha256;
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
    std::vector<std::string> command;
};
BOOST_DESCRIBE_STRUCT(StoredSummary, (),
                      (sequence, sha256, runId, timestamp, status, verdict, policy, service, sandbox, parentRunId,
                       exitCode, durationMs, command))

namespace {

std::vector<std::string> startOfCommand(const Json& command) {
    std::size_t room = 200;
    std::vector<std::string> words;
    for (const Json& entry : command) {
        const auto& word = entry.get_ref<const std::string&>();
        if (word.size() >= room) {
            words.push_back(std::string(prefixOf(word, room)) + "...");
            break;
        }
        words.push_back(word);
        room -= word.size() + 1;
    }
    return words;
}

} // namespace

std::string summaryOf(const Json& record) {
    const auto optionalText = [&](const char* key) {
        return fromJson<std::optional<std::string>>(record.value(key, Json()));
    };
    return canonicalJson(toJson(StoredSummary{.sequence = record.at("integrity").at("sequence"),
                                              .sha256 = record.at("integrity").at("evidenceSha256"),
                                              .runId = record.at("runId"),
                                              .timestamp = record.at("timestamp"),
                                              .status = fromJson<Status>(record.at("status")),
                                              .verdict = fromJson<Verdict>(record.at("verdict")),
                                              .policy = record.at("policy").at("id"),
                                              .service = optionalText("service"),
                                              .sandbox = optionalText("sandbox"),
                                              .parentRunId = optionalText("parentRunId"),
                                              .exitCode = fromJson<Nullable<int>>(record.at("result").at("exitCode")),
                                              .durationMs = record.at("result").at("durationMs"),
                                              .command = startOfCommand(record.at("workload").at("command"))}));
}

RecordSummary readSummary(std::string_view column) {
    auto stored = fromJson<StoredSummary>(parseJson(column));
    return {.sequence = stored.sequence,
            .runId = std::move(stored.runId),
            .timestamp = std::move(stored.timestamp),
            .status = stored.status,
            .verdict = stored.verdict,
            .policy = std::move(stored.policy),
            .service = std::move(stored.service),
            .sandbox = std::move(stored.sandbox),
            .parentRunId = std::move(stored.parentRunId),
            .exitCode = stored.exitCode,
            .durationMs = stored.durationMs,
            .command = std::move(stored.command)};
}

} // namespace sandboxd::evidence
