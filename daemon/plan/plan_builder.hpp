#pragma once

#include "daemon/plan/caller.hpp"
#include "daemon/plan/layout.hpp"
#include "daemon/plan/plan.hpp"
#include "daemon/seccomp/profiles.hpp"

#include <algorithm>
#include <set>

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
    /// Both resolved, when the project is mounted. It holds `cwd`.
    std::optional<HostPath> project;
    std::optional<HostPath> cwd;
    Repository repository;
    /// Where files may have come with the code, or been written by a workload.
    std::vector<HostPath> untrusted;
    /// Each relative to the top of the work tree that it lies in.
    std::set<std::string> hiddenInWorkTrees;
    /// What the steps add to the environment. The policy's own variables replace these.
    std::map<std::string, std::string> variables;
    /// What the filter really keeps from the workload.
    seccomp::Rules stopped;

    [[nodiscard]] bool mayCallAny(std::initializer_list<std::string_view> names) const {
        return !std::ranges::all_of(names, [this](std::string_view name) { return stopped.denies(name); });
    }
    [[nodiscard]] bool mayMount() const { return mayCallAny({"mount", "fsmount"}); }
    /// In a mount namespace of its own making, it could then rename what is a mount point in ours.
    [[nodiscard]] bool mayUnmount() const { return mayCallAny({"umount2", "pivot_root"}); }

    /// Whether it, or a link on the way to it, lies in an untrusted place.
    [[nodiscard]] bool isUntrusted(const HostFile& file) const;

    void notice(std::string text) const { plan.notices.push_back(std::move(text)); }
    void caveat(std::string text) const { plan.caveats.push_back(std::move(text)); }
};

inline constexpr const char* timeoutMechanism = "the daemon's timer, then SIGKILL";
inline constexpr const char* systemPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

void planControls(PlanBuilder& builder);
void planSystemRoot(PlanBuilder& builder);
void planMadeUpFiles(PlanBuilder& builder);
void planNetwork(PlanBuilder& builder);
void planMounts(PlanBuilder& builder);
void planSavedHosts(PlanBuilder& builder);
void planScratch(PlanBuilder& builder);
void planToolchains(PlanBuilder& builder);
void planCallerSettings(PlanBuilder& builder);
void planStartingDirectory(PlanBuilder& builder);
void planGuards(PlanBuilder& builder);
void planGitSettings(PlanBuilder& builder);
void planProcess(PlanBuilder& builder);
void planTrust(PlanBuilder& builder);
void checkFeasibility(const PlanBuilder& builder);

inline SandboxPath manifestDirectoryInside(const Job& job) {
    return SandboxPath(job.service ? "/workspace/app" : "/workspace/input");
}

/// The directory to mount as the project, if any. It sets `cwd`.
std::optional<HostFile> findProject(PlanBuilder& builder);
/// What `hide` or `protect` names: from the project's top, and from the caller's directory where that lies deeper.
std::vector<HostPath> pathsInProject(const PlanBuilder& builder, const std::vector<std::string>& names);

/// The sandbox has its own there.
bool isReserved(const SandboxPath& path);
HostPath callerHome(const PlanBuilder& builder);
bool isHomeOrAbove(const PlanBuilder& builder, const HostPath& directory);
/// Why a resolved directory is never mounted unless it is named.
std::optional<const char*> whyNotAsAWhole(const PlanBuilder& builder, const HostPath& directory);
/// Makes the links on the way to a host path anew, so that it leads inside where it leads outside.
void keepSpelling(PlanBuilder& builder, const HostPath& spelled);

void setVariable(ProcessSpec& process, const std::string& name, const std::string& value);
/// Empty if it is not set.
std::string variableOf(const ProcessSpec& process, const std::string& name);

/// The name of the workload's user.
std::string accountName(const Job& job);
/// The workload's HOME.
std::string homeInside(const Policy& policy);

/// The values that the caller passes by name, and the credentials' keys, whether or not they get in.
void noteSecrets(Plan& plan, const Policy& policy, const CommandRequest& request);

void requireCommand(const CommandRequest& request);

/// Sets the command, the caller's variables, the directory and the timeout, over what `plan` has already.
/// With `byManifest`, it is a manifest that names the variables.
void applyCommand(Plan& plan, const Policy& policy, const CommandRequest& request, bool byManifest = false);

/// A path of the policy's, where "~" is the user's home.
HostPath expandHome(const std::string& path, const OwnPaths& own);

} // namespace sandboxd
