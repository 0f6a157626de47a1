#include "client/commands/agent_project.hpp"

#include "client/commands/calls.hpp"
#include "common/rpc/home_methods.hpp"

#include <algorithm>

namespace sandboxd::client {

rpc::PlanResult barePlan(Connection& daemon, const rpc::RunRequest& typed) {
    rpc::RunRequest request;
    request.policy = typed.policy.value_or(agentPolicy);
    request.cwd = typed.cwd;
    request.set = typed.set;
    request.runtime = typed.runtime;
    request.callerEnvironment = typed.callerEnvironment;
    request.command = {"true"};
    return call(daemon, rpc::plan, request);
}

std::optional<HostPath> projectIn(const rpc::PlanResult& plan, const std::optional<HostPath>& cwd) {
    std::optional<HostPath> project;
    for (const rpc::PlannedMount& mount : plan.mounts) {
        if (cwd && mount.host == mount.inside.string() && isWithin(cwd->native(), mount.host->native())) {
            project = mount.host;
        }
    }
    return project;
}

bool hasLogin(Connection& daemon, const AgentProfile& profile) {
    return profile.login && std::ranges::any_of(call(daemon, rpc::homeList, {profile.login->shared.home}).homes,
                                                [](const rpc::HomeInfo& home) { return home.bytes != 0; });
}

} // namespace sandboxd::client
