#include "daemon/evidence/stored_summary.hpp"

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

/// Both are canonical JSON.
std::string startOfCommand(std::string_view command) {
    std::size_t room = 200;
    if (command.size() < room) { // the words take less room than their JSON
        return std::string(command);
    }
    Json words = Json::array();
    for (const Json& entry : parseSealed(command)) {
        const std::string word = entry.is_string() ? entry.get<std::string>() : "";
        if (word.size() >= room) {
            words.push_back(std::string(prefixOf(word, room)) + "...");
            break;
        }
        words.push_back(word);
        room -= word.size() + 1;
    }
    return canonicalJson(words);
}

} // namespace

std::string summaryOf(const CanonicalText& record) {
    std::string summary;
    const auto add = [&](std::string_view key, std::string_view value) {
        if (!value.empty()) {
            summary.append(summary.empty() ? "{\"" : ",\"").append(key).append("\":").append(value);
        }
    };
    // The members of StoredSummary, in the canonical order.
    add("command", startOfCommand(record["workload"]["command"].text()));
    add("durationMs", record["result"]["durationMs"].text());
    add("exitCode", record["result"]["exitCode"].text());
    add("parentRunId", record["parentRunId"].text());
    add("policy", record["policy"]["id"].text());
    add("runId", record["runId"].text());
    add("sandbox", record["sandbox"].text());
    add("sequence", record["integrity"]["sequence"].text());
    add("service", record["service"].text());
    add("sha256", record["integrity"]["evidenceSha256"].text());
    add("status", record["status"].text());
    add("timestamp", record["timestamp"].text());
    add("verdict", record["verdict"].text());
    return summary += '}';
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
