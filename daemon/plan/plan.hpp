#pragma once

#include "common/text/secret.hpp"
#include "daemon/plan/host.hpp"
#include "daemon/plan/job.hpp"
#include "daemon/plan/network_plan.hpp"

// The one place where a control's fate is decided. `plan` prints the result, the jail carries it out, and the
// evidence reports it.
namespace sandboxd {

struct ControlFate {
    Control control = Control::Filesystem;
    bool required = false;
    bool effective = false;
    /// Given exactly when it is effective.
    std::optional<std::string> mechanism;
    std::optional<std::string> reason;
    /// Given when the policy asks for it, and the host or the runtime is what lacks.
    std::optional<std::string> remedy;
};
BOOST_DESCRIBE_STRUCT(ControlFate, (), (control, required, effective, mechanism, reason, remedy))

/// bubblewrap and the init, or the init alone, share the workload's cgroup.
constexpr std::uint64_t helperTasks(Runtime runtime) {
    return runtime == Runtime::Bwrap ? 2 : 1;
}

/// A limit is absent when its controller is.
struct CgroupPlan {
    std::optional<std::uint64_t> memoryBytes;
    std::optional<std::uint64_t> tasks;
    std::optional<double> cpus;
    bool operator==(const CgroupPlan&) const = default;
};

struct FilterPlan {
    SyscallPolicy syscalls;
    bool hideGroups = false;
    /// The daemon hears of each rename before it goes on, for the sake of an overlay.
    bool heedsRenames = false;
    /// And of each connect, for the sake of `network.transparent`.
    bool heedsConnects = false;
    bool operator==(const FilterPlan&) const = default;
};

/// All that can be made before the command is known. Sandboxes with equal blueprints are interchangeable.
struct Blueprint {
    JailSpec jail;
    Confinement confinement;
    std::optional<CgroupPlan> cgroup;
    std::optional<FilterPlan> filter;
    bool operator==(const Blueprint&) const = default;
};

struct OverlayPlan {
    SandboxPath inside;
    HostPath host;
    /// Both relative to `host`.
    std::vector<std::string> hidden;
    std::vector<std::string> sensitive;
};

struct PlannedToolchain {
    std::string name;
    HostPath path;
};

struct Plan {
    /// Why nothing may start.
    std::optional<std::string> refusal;
    /// The job's policy as it is applied: `policy learn` opens it, and a sandbox that lasts keeps its files on disk.
    Policy policy;
    std::string policySha256;
    /// All 11, in the order of `Control`.
    std::vector<ControlFate> controls;
    Blueprint blueprint;
    ProcessSpec process;
    /// What is blanked in all that we store.
    std::vector<Secret> secrets;
    NetworkPlan network;
    std::optional<std::uint64_t> timeoutSeconds;
    /// For each stream. What passes it is read and dropped.
    std::optional<std::uint64_t> outputCap;

    /// The scratch whose files are the artifacts, and where they are copied.
    std::optional<SandboxPath> output;
    std::optional<HostPath> out;
    std::vector<OverlayPlan> overlays;
    /// A writable project, whose repository is watched.
    std::optional<HostPath> audited;
    /// Resolved, when it is mounted.
    std::optional<HostPath> project;
    /// The directory of the kept home, which may not exist yet.
    std::optional<HostPath> keptHome;
    std::vector<PlannedToolchain> toolchains;

    /// For the user's eye at the start. The evidence has these, and the caveats too.
    std::vector<std::string> notices;
    std::vector<std::string> caveats;

    [[nodiscard]] const ControlFate& fate(Control control) const {
        return controls.at(static_cast<std::size_t>(control));
    }
    /// Required, and not effective.
    [[nodiscard]] std::vector<Control> missingControls() const;
};

inline constexpr const char* realRootCaveat =
    "the daemon runs as root, so the workload owns root's files in whatever is "
    "mounted, and the kernel's limits for each user do not hold";

/// Blanking a value such as "1" would only spoil the record.
inline constexpr std::size_t shortestSecret = 4;

/// In the state directory.
inline constexpr const char* keptHomesFolder = "homes";

inline constexpr const char* egressSocketPath = "/run/sandbox/egress.sock";
inline constexpr const char* serviceSocketDirectory = "/run/sandbox/service";
inline constexpr const char* serviceSocketName = "service.sock";

Plan makePlan(const Job& job, const HostAbilities& abilities, const OwnPaths& own, HostFiles& files);
/// Whether `makePlan` takes these words. It looks at nothing else of them.
bool isRunnable(const std::vector<std::string>& command);

/// The plan of one more command in a live sandbox. Only the process, its secrets, its timeout and its cap differ.
Plan planExec(const Plan& sandbox, const CommandRequest& request);

/// Makes the plan of a command run one of the init's file operations instead. Its second word is a path, which may be
/// relative. The files are no output of a workload's, so they are neither cut nor recorded.
void planFileOperation(Plan& plan, std::vector<std::string> operation);

/// Holds a place on the host to the rules of --out, for files that come out of the job's sandbox. Returns it resolved,
/// or throws Error.
HostPath planDestination(Job job, const HostAbilities& abilities, const OwnPaths& own, HostFiles& files,
                         const HostPath& destination);

} // namespace sandboxd
