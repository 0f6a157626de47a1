#include "client/batch/job_check.hpp"

#include "common/evidence/sha256.hpp"
#include "common/json/codec.hpp"
#include "common/rpc/methods.hpp"

#include <fmt/format.h>

namespace sandboxd::client {
namespace {

constexpr std::size_t maxRememberedPlans = 1024;
constexpr std::size_t maxPlanNotices = 20;

std::string settingsOf(Json job) {
    for (const char* key : {"id", "command", "stdin"}) {
        job.erase(key);
    }
    if (job.contains("environment")) {
        for (Json& entry : job["environment"]) {
            const std::string text = fromJson<std::string>(entry);
            entry = toJson(text.find('=') == std::string::npos ? text : text.substr(0, text.find('=') + 1));
        }
    }
    return sha256Hex(dumpJson(job));
}

} // namespace

Json runParameters(const Json& shared, Json job) {
    if (job.contains("cwd") && shared.contains("cwd")) {
        job["cwd"] = toJson(fromJson<HostPath>(shared["cwd"]) / fromJson<HostPath>(job["cwd"]));
    }
    job.erase("id");
    job.insert(shared.begin(), shared.end()); // which keeps the job's own
    return job;
}

JobCheck::JobCheck(Connection& daemon, const Json& shared, const HostPath& out,
                   std::function<void(std::string_view)> notify)
    : daemon_(daemon), shared_(shared), out_(weakly_canonical(absolute(out))), notify_(std::move(notify)) {}

bool JobCheck::check(Json job) {
    const std::string settings = settingsOf(job);
    if (const auto known = answers_.find(settings); known != answers_.end()) {
        return known->second;
    }
    if (answers_.size() == maxRememberedPlans) {
        answers_.clear();
    }
    job.erase("stdin");
    const bool hasOutput = ask(runParameters(shared_, std::move(job)));
    answers_.emplace(settings, hasOutput);
    return hasOutput;
}

bool JobCheck::ask(Json parameters) {
    const auto planOf = [&] {
        Json plan = daemon_.call(rpc::plan.name, parameters);
        if (plan.contains("refusal")) {
            throw CallFailed(fromJson<std::string>(plan["refusal"]));
        }
        return plan;
    };
    const Json plan = planOf();
    if (plan.contains("output")) {
        parameters["out"] = toJson(out_ / ".staging");
        planOf();
    }
    for (const Json& notice : plan.at("notices")) {
        tell(fromJson<std::string>(notice));
    }
    for (const Json& mount : plan.at("mounts")) {
        if (mount.contains("host") && isWithin(out_.native(), fromJson<std::string>(mount["host"]))) {
            tell(fmt::format("jobs can {} each other's results, since they get a directory that holds {}",
                             mount.at("mode") == "writable" ? "change" : "read", out_.native()));
        }
    }
    return plan.contains("output");
}

void JobCheck::tell(const std::string& notice) {
    if (told_.size() < maxPlanNotices && told_.insert(notice).second) {
        notify_(notice);
    }
}

} // namespace sandboxd::client
