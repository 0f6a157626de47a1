#include "client/batch/record_check.hpp"

#include "common/evidence/record.hpp"
#include "common/evidence/record_text.hpp"
#include "common/evidence/sha256.hpp"
#include "common/json/json.hpp"
#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "common/text/text.hpp"

#include <algorithm>
#include <fcntl.h>
#include <fmt/format.h>
#include <set>
#include <unistd.h>

namespace sandboxd::client {
namespace {

Fingerprint answerFingerprint(std::string_view exitCode, std::string_view stdoutSha256, std::string_view stderrSha256,
                              std::string_view artifacts) {
    return fingerprintOf(fmt::format("{} {} {} {}", exitCode, stdoutSha256, stderrSha256, artifacts));
}

bool hasBlankedSecret(std::string_view text) {
    return text.find(evidence::redactionMark) != std::string_view::npos;
}

/// The label with the job's digest is the caller's word. This is the daemon's, of what it ran.
bool ranCommand(std::string_view recorded, const std::string& jobLine) {
    if (recorded == evidence::CanonicalText(jobLine)["command"].text()) {
        return true;
    }
    const Json words = evidence::parseSealed(recorded);
    return std::ranges::equal(words, readJob(jobLine).command, [](const Json& word, const std::string& asked) {
        return word.is_string() && (word == toUtf8(asked) || hasBlankedSecret(word.get<std::string>()));
    });
}

std::string sha256OfFile(const HostPath& path) {
    const Fd file = openFile(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
    Sha256 hash;
    std::string block(std::size_t{64} << 10, '\0');
    while (const ssize_t count = checked(::read(file.get(), block.data(), block.size()), "read", path.native())) {
        hash.add({block.data(), static_cast<std::size_t>(count)});
    }
    return hash.hex();
}

} // namespace

Fingerprint answerOf(const JobResult& result) {
    return answerFingerprint(std::to_string(result.exitCode), sha256Hex(result.stdout_), sha256Hex(result.stderr_),
                             result.artifacts.value_or(""));
}

JobProblem compareWithRecord(const evidence::CanonicalText& record, const std::string& jobLine,
                             const Fingerprint& answer) {
    const evidence::CanonicalText::Value receipt = record["receipt"];
    const auto status = enumFromName<evidence::Status>(record["status"].string().value_or(""));
    if (status == evidence::Status::Cancelled || status == evidence::Status::Blocked || !receipt["exitCode"]) {
        return JobProblem::NeverEnded;
    }
    if (receipt["labels"][job_label::sha256].string() != sha256Hex(jobLine) ||
        !ranCommand(record["workload"]["command"].text(), jobLine)) {
        return JobProblem::JobDiffers;
    }
    const std::string id = receipt["labels"][job_label::id].string().value_or("");
    const Fingerprint recorded = answerFingerprint(
        receipt["exitCode"].text(), receipt["stdoutSha256"].string().value_or(""),
        receipt["stderrSha256"].string().value_or(""), record["artifacts"].text() == "[]" ? "" : artifactsPathOf(id));
    return recorded == answer ? JobProblem::None : JobProblem::ResultDiffers;
}

ArtifactCheck compareArtifacts(const evidence::CanonicalText& record, const HostPath& directory) {
    ArtifactCheck check{.onlyCounted = record["omitted"]["artifacts"].number().value_or(0)};
    const std::filesystem::file_status status = symlink_status(directory);
    if (!is_directory(status)) {
        return {.holds = !exists(status) && record["artifacts"].text() == "[]"};
    }
    std::multiset<std::pair<std::string, std::string>> listed;
    for (const Json& artifact : evidence::parseSealed(record["artifacts"].text())) {
        if (std::string path = artifact.value("path", ""); hasBlankedSecret(path)) {
            ++check.onlyCounted;
        } else {
            listed.emplace(std::move(path), artifact.value("sha256", ""));
        }
    }
    std::uint64_t others = 0;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(directory)) {
        if (is_regular_file(entry.symlink_status())) {
            const std::string path = toUtf8(entry.path().lexically_relative(directory).native());
            others += listed.extract({path, sha256OfFile(entry.path())}) ? 0 : 1;
        } else if (!is_directory(entry.symlink_status())) {
            return check;
        }
    }
    check.holds = listed.empty() && others == check.onlyCounted;
    return check;
}

} // namespace sandboxd::client
