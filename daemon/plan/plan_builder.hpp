#pragma once

#include "daemon/plan/layout.hpp"
#include "daemon/plan/plan.hpp"
#include "daemon/seccomp/profiles.hpp"

#include <algorithm>

// The steps of `makePlan`, in their order. Each refuses by throwing Error.
namespace sandboxd {

struct PlanBuilder {
    const Job& job;
    const Policy& policy;
    const HostAbilities& abilities;
    const OwnPaths& own;
    HostFiles& files;
    Plan& plan;

    Layout layout;
    /// Resolved, when it is mounted.
    std::optional<HostPath> project;
    Repository repository;
    /// What the filter really keeps from the workload.
    seccomp::Rules stopped;

    [[nodiscard]] bool mayCallAny(std::initializer_list<std::string_view> names) const {
        return !std::ranges::all_of(names, [this](std::string_view name) { return stopped.denies(name); });
    }
    [[nodiscard]] bool mayMount() const { return mayCallAny({"mount", "fsmount"}); }
    /// In a mount namespace of its own making, it could then rename what is a mount point in ours.
    [[nodiscard]] bool mayUnmount() const { return mayCallAny({"umount2", "pivot_root"}); }

    void notice(std::string text) const { plan.notices.push_back(std::move(text)); }
    void caveat(std::string text) const { plan.caveats.push_back(std::move(text)); }
};

inline constexpr const char* timeoutMechanism = "the daemon's timer, then SIGKILL";

void planControls(PlanBuilder& builder);
void planSystemRoot(PlanBuilder& builder);
void planMadeUpFiles(PlanBuilder& builder);
void planNetwork(PlanBuilder& builder);
void planMounts(PlanBuilder& builder);
void planScratch(PlanBuilder& builder);
void planGuards(PlanBuilder& builder);
void planProcess(PlanBuilder& builder);
void checkFeasibility(const PlanBuilder& builder);

inline SandboxPath manifestDirectoryInside(const Job& job) {
    return SandboxPath(job.service ? "/workspace/app" : "/workspace/input");
}

/// The workload's HOME.
std::string homeInside(const Policy& policy);

/// The values that the caller passes by name, and the credentials' keys, whether or not they get in.
void noteSecrets(Plan& plan, const Policy& policy, const CommandRequest& request);

void requireCommand(const CommandRequest& request);

/// Sets the command, the caller's variables, the directory and the timeout, over what `plan` has already.
void applyCommand(Plan& plan, const Policy& policy, const CommandRequest& request);

/// A path of the policy's, where "~" is the user's home.
HostPath expandHome(const std::string& path, const OwnPaths& own);

} // namespace sandboxd
