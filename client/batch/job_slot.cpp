#include "client/batch/job_slot.hpp"

#include "client/batch/job_check.hpp"
#include "common/evidence/canonical_text.hpp"
#include "common/evidence/sha256.hpp"
#include "common/json/codec.hpp"
#include "common/rpc/methods.hpp"

#include <fmt/format.h>
#include <sys/socket.h>

namespace sandboxd::client {

JobSlot::JobSlot(Connection daemon, std::string name, const Json& shared, const JobList& jobs,
                 const BatchDirectory& directory)
    : daemon_(std::move(daemon)),
      name_(std::move(name)),
      shared_(shared),
      jobs_(jobs),
      directory_(directory),
      staging_(directory.staging()),
      labels_({{job_label::batch, directory.batchId()},
               {job_label::count, std::to_string(jobs.count())},
               {job_label::listSha256, jobs.sha256Through(jobs.count())}}) {}

std::string JobSlot::stagedName() const {
    return fmt::format("{}-{}", name_, foldersUsed_);
}

void JobSlot::hangUp() const {
    ::shutdown(daemon_.fd(), SHUT_RDWR);
}

std::variant<FinishedJob, NoResult> JobSlot::run(std::uint64_t number, bool hasOutput) {
    const std::string line = jobs_.line(number);
    Json job = parseJson(line);
    FinishedJob finished{.id = job.at("id").get<std::string>()};
    labels_[job_label::id] = finished.id;
    labels_[job_label::sha256] = sha256Hex(line);
    Json parameters = runParameters(shared_, std::move(job));
    parameters["receipt"] = labels_;
    if (hasOutput) {
        parameters["out"] = toJson(staging_ / stagedName());
    }

    Json answer = daemon_.call(rpc::run.name, parameters);
    const Json& record = answer.at("evidence");
    const auto reason = [&](const Json& text) {
        return fmt::format("{} has no result: {}", jobInWords(finished.id), text.get<std::string>());
    };
    if (!record.at("integrity").contains("signature")) {
        throw Error(reason(record.at("integrity").at("signatureUnavailable")));
    }
    if (record.at("status") == nameOf(evidence::Status::Cancelled) ||
        record.at("status") == nameOf(evidence::Status::Blocked)) {
        directory_.discardStaged(stagedName());
        return NoResult{reason(record.at("result").at("reason"))};
    }

    finished.exitCode = answer.at("exitCode").get<int>();
    Json result{{"id", finished.id}};
    for (const char* key : {"exitCode", "stdout", "stderr", "runId"}) {
        result[key] = std::move(answer.at(key));
    }
    if (!answer.at("errors").empty()) {
        result["errors"] = std::move(answer["errors"]);
    }
    if (!record.at("artifacts").empty()) {
        result["artifacts"] = artifactsPathOf(finished.id);
        finished.staged = stagedName();
        ++foldersUsed_;
    } else if (result.contains("errors")) { // a copy that failed may have left folders
        directory_.discardStaged(stagedName());
    }
    finished.resultLine = evidence::canonicalJson(result);
    finished.recordLine = evidence::canonicalJson(record);
    return finished;
}

} // namespace sandboxd::client
