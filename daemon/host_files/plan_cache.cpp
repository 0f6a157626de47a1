#include "daemon/host_files/plan_cache.hpp"

#include "common/evidence/sha256.hpp"
#include "common/policy/toolchain_catalog.hpp"
#include "common/sys/error.hpp"
#include "daemon/host_files/recorded_files.hpp"

#include <algorithm>
#include <deque>
#include <mutex>
#include <utility>

namespace sandboxd {
namespace {

constexpr std::size_t maxPlansKept = 8;

/// All that a plan is made from, but for its command and the host's files.
struct PlanKey {
    /// As a digest, since it may hold secrets.
    std::string callerEnvironment;
    std::shared_ptr<const HostAbilities> abilities;
    Job job;
    std::optional<ToolchainCatalog> toolchains;
    bool operator==(const PlanKey&) const = default;
};

struct KeptPlan {
    PlanKey key;
    RecordedFiles::Checks checks;
    Plan plan;
};

PlanKey keyOf(Job job, std::shared_ptr<const HostAbilities> abilities) {
    std::string variables;
    for (const auto& [name, value] : std::exchange(job.request.callerEnvironment, {})) {
        variables.append(std::to_string(name.size())).append(" ").append(name);
        variables.append(std::to_string(value.size())).append(" ").append(value);
    }
    job.request.command.clear();
    job.request.stdin_.reset();
    const auto toolchains = std::exchange(job.toolchains, nullptr);
    return {sha256Hex(variables), std::move(abilities), std::move(job),
            toolchains ? std::optional(*toolchains) : std::nullopt};
}

bool stillHolds(const KeptPlan& kept) {
    LocalFiles files;
    try {
        return std::ranges::all_of(kept.checks, [&](const auto& check) { return check(files); });
    } catch (const Error&) {
        return false;
    }
}

class KeptPlans {
public:
    std::shared_ptr<const KeptPlan> find(const PlanKey& key) {
        const std::scoped_lock lock(mutex_);
        const auto found = std::ranges::find_if(newestFirst_, [&](const auto& kept) { return kept->key == key; });
        return found == newestFirst_.end() ? nullptr : *found;
    }

    void keep(KeptPlan plan) {
        const std::scoped_lock lock(mutex_);
        std::erase_if(newestFirst_, [&](const auto& kept) { return kept->key == plan.key; });
        newestFirst_.push_front(std::make_shared<const KeptPlan>(std::move(plan)));
        newestFirst_.resize(std::min(newestFirst_.size(), maxPlansKept));
    }

private:
    std::mutex mutex_;
    std::deque<std::shared_ptr<const KeptPlan>> newestFirst_;
};

} // namespace

Plan planOnThisHost(const Job& job, const std::shared_ptr<const HostAbilities>& abilities, const OwnPaths& own) {
    static KeptPlans plans;
    PlanKey key = keyOf(job, abilities);
    if (const auto kept = plans.find(key); kept && isRunnable(job.request.command) && stillHolds(*kept)) {
        Plan plan = kept->plan;
        plan.process.command = job.request.command;
        return plan;
    }
    RecordedFiles files;
    Plan plan = makePlan(job, *abilities, own, files);
    // No secret stays in memory past its run.
    if (!plan.refusal && job.request.environment.empty() && plan.policy.network.credentials.empty()) {
        KeptPlan kept{std::move(key), files.takeChecks(), plan};
        kept.plan.process.command.clear();
        plans.keep(std::move(kept));
    }
    return plan;
}

} // namespace sandboxd
