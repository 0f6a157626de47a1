// Which of the hosts that the user saved apply, and for what a new answer would be saved.

#include "daemon/plan/plan_builder.hpp"

namespace sandboxd {

void planSavedHosts(PlanBuilder& builder) {
    const Job& job = builder.job;
    const std::optional<HostPath>& directory = job.request.workload ? job.request.workload : job.request.cwd;
    if (!job.namedPolicy || !directory || builder.policy.network.mode != NetworkMode::Allowlist ||
        builder.policy.network.dns == DnsMode::Disabled || job.request.runtime == Runtime::Unshare) {
        return;
    }
    NetworkPlan& plan = builder.plan.network;
    // A manifest's code is its own project, wherever it is started from.
    plan.saveScope = {*job.namedPolicy, builder.project && !job.request.workload
                                            ? *builder.project
                                            : builder.files.inspect(*directory).path};
    for (const SavedHost& saved : job.savedHosts) {
        if (saved.project == plan.saveScope->project) {
            plan.savedHosts.push_back(saved.host);
        }
    }
}

} // namespace sandboxd
