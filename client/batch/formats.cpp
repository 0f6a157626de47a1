#include "client/batch/formats.hpp"

#include "client/output/wording.hpp"
#include "common/evidence/canonical_text.hpp"
#include "common/evidence/sha256.hpp"
#include "common/json/codec.hpp"
#include "common/sys/error.hpp"
#include "common/text/text.hpp"

#include <cctype>
#include <climits>
#include <fmt/format.h>

namespace sandboxd::client {
namespace {

constexpr std::size_t maxJobIdBytes = 1024;

std::string whyNoObject(std::string_view line) {
    try {
        return parseJson(line).is_object() ? "a key is given twice, or the line holds a NUL byte"
                                           : "the line is not a JSON object";
    } catch (const Error& failure) {
        return fmt::format("{}, where each line must be one JSON object", failure.what());
    }
}

Json objectOfLine(std::string_view line, std::initializer_list<const char*> required) {
    Json json = evidence::parseSealed(line);
    if (!json.is_object()) {
        throw Error(whyNoObject(line), line.starts_with('[') ? "make lines of a list with: jq -c '.[]'" : "");
    }
    for (const char* key : required) {
        if (!json.contains(key)) {
            throw Error(fmt::format("\"{}\" is missing", key));
        }
    }
    return json;
}

bool holdsNul(const std::string& text) {
    return text.find('\0') != std::string::npos;
}

} // namespace

BatchJob readJob(std::string_view line, const JobDefaults& defaults) {
    const Json json = objectOfLine(line, {});
    if (json.contains("id") && !json["id"].is_string()) {
        throw Error("id must be a string", json["id"].is_number() ? "put quotes around the number" : "");
    }
    if (json.contains("command") && json["command"].is_string()) {
        throw Error("command must be a list of words", R"(for a shell's line, write ["sh", "-c", "LINE"])");
    }
    auto job = fromJson<BatchJob>(json, UnknownKeys::Refuse);
    if (job.id.empty() || job.command.empty()) {
        throw Error(fmt::format("{} is missing or empty", job.id.empty() ? "id" : "command"));
    }
    if (job.id.size() > maxJobIdBytes) {
        throw Error(fmt::format("id is longer than the limit of {} bytes", maxJobIdBytes));
    }
    if (job.command.front().empty()) {
        throw Error("the first word of command is empty");
    }
    if (std::ranges::any_of(job.command, holdsNul) ||
        (job.environment && std::ranges::any_of(*job.environment, holdsNul))) {
        throw Error("command and environment cannot hold a NUL byte");
    }
    if (job.timeoutSeconds == 0U) {
        throw Error("timeoutSeconds must be at least 1", "leave it out for the policy's limit");
    }
    job.policy = job.policy ? job.policy : defaults.policy;
    job.timeoutSeconds = job.timeoutSeconds ? job.timeoutSeconds : defaults.timeoutSeconds;
    return job;
}

std::string jobLine(const BatchJob& job) {
    std::string line = evidence::canonicalJson(toJson(job));
    if (line.size() > maxJobBytes) {
        throw Error(fmt::format("the job is larger than the limit of {}", humanBytes(maxJobBytes)),
                    "give it large input through a mount");
    }
    return line;
}

JobResult readResult(std::string_view line) {
    return fromJson<JobResult>(objectOfLine(line, {"id", "exitCode", "stdout", "stderr", "runId"}));
}

std::string directoryNameOf(std::string_view id) {
    std::string name;
    for (const unsigned char byte : id) {
        const bool plain = std::isalnum(byte) != 0 || byte == '_' || (!name.empty() && (byte == '.' || byte == '-'));
        name += plain ? std::string(1, static_cast<char>(byte)) : fmt::format("%{:02X}", byte);
    }
    return name.size() <= NAME_MAX ? name : fmt::format("{}~{}", name.substr(0, 128), sha256Hex(id));
}

std::string jobInWords(std::string_view id) {
    return fmt::format("job \"{}\"", shortened(printable(id), 200));
}

} // namespace sandboxd::client
