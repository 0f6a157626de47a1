#pragma once

#include "common/sys/process.hpp"
#include "daemon/cgroup/cgroups.hpp"
#include "daemon/launch/init_link.hpp"
#include "daemon/plan/plan.hpp"
#include "daemon/seccomp/filter.hpp"
#include "daemon/workspace/copy_baseline.hpp"

namespace sandboxd {

struct LaunchContext {
    Loop& loop;
    /// For what blocks briefly, and is on a run's clock.
    Workers& quick;
    /// For what comes before a start, and takes as long as a tree is large.
    Workers& bulk;
    cgroup::Cgroups& cgroups;
};

/// 12 random hexadecimal digits.
std::string newId();

/// One sandbox's spawner, cgroup, root and init, made from a blueprint and confirmed. It is used once.
class Jail {
public:
    Jail(LaunchContext context, Blueprint blueprint, std::string description);

    /// Ends when the init waits for its first command. Throws Error. `name` is the cgroup's.
    Task<> prepare(std::string name, std::vector<OverlayPlan> overlays = {});
    /// Await it before destruction, whether or not `prepare` succeeded.
    Task<> dismantle();

    [[nodiscard]] const Blueprint& blueprint() const { return blueprint_; }
    [[nodiscard]] const std::string& description() const { return description_; }
    [[nodiscard]] bool isAlive() const { return ready_ && !init_->isDead(); }
    [[nodiscard]] InitLink& init() { return *init_; }
    [[nodiscard]] const std::shared_ptr<const seccomp::Filter>& filter() const { return filter_; }
    [[nodiscard]] const std::vector<std::string>& notices() const { return notices_; }

    /// The directory behind a scratch path or an overlay's changes. It stays readable when the sandbox has ended.
    [[nodiscard]] int storage(const SandboxPath& inside) const;
    /// Given where a copy stands in for the overlay.
    [[nodiscard]] std::shared_ptr<const files::CopyBaseline> baseline(const SandboxPath& inside) const;
    [[nodiscard]] bool isScratchFull() const;
    /// Empty without an egress socket.
    Fd takeEgressListener() { return std::move(egress_); }
    /// The sandbox's /dev/pts.
    [[nodiscard]] int terminals() const { return terminals_.get(); }

    /// The workload's own: our helpers are not counted. Empty without a cgroup.
    [[nodiscard]] cgroup::Counters counters() const;
    /// Replacing a file on the host lifts whatever is mounted on it in a sandbox.
    [[nodiscard]] bool mountsChanged();
    /// Has each such mount put back, until it is cancelled.
    Task<> keepCovered();

private:
    Task<> assemble(std::string name, std::vector<OverlayPlan> overlays);
    Task<> startSpawner();
    Task<> collectRoot(std::vector<OverlayPlan> overlays);
    Task<> launch();
    [[noreturn]] void fail() const;

    LaunchContext context_;
    Blueprint blueprint_;
    std::string description_;
    std::shared_ptr<const seccomp::Filter> filter_;
    std::vector<std::string> notices_;

    std::optional<Process> spawner_;
    AsyncChannel spawnerChannel_;
    /// The helpers' stderr, until the init is ready.
    Fd complaints_;
    std::unique_ptr<cgroup::Cgroup> cgroup_;
    std::unique_ptr<InitLink> init_;
    bool ready_ = false;

    std::map<SandboxPath, Fd> storage_;
    std::map<SandboxPath, std::shared_ptr<const files::CopyBaseline>> baselines_;
    Fd egress_;
    Fd terminals_;
    /// It also holds the mount namespace, so that tearing that down is on nobody's clock.
    Fd mountTable_;
    /// A second one for the loop, since looking at a table takes the news of its change.
    AsyncFd watchedTable_;
    bool mountsChanged_ = false;
};

} // namespace sandboxd
