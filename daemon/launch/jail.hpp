#pragma once

#include "common/sys/process.hpp"
#include "daemon/cgroup/cgroups.hpp"
#include "daemon/launch/init_link.hpp"
#include "daemon/launch/system_roots.hpp"
#include "daemon/loop/async_mutex.hpp"
#include "daemon/plan/plan.hpp"
#include "daemon/seccomp/filter.hpp"
#include "daemon/workspace/spare_folder.hpp"
#include "daemon/workspace/workspace.hpp"
#include <set>

namespace sandboxd {

struct LaunchContext {
    Loop& loop;
    Workers& workers;
    cgroup::Cgroups& cgroups;
};

/// A directory on disk that is no part of the workspace.
inline bool isKeptHome(const RootEntry& entry) {
    return !entry.onDisk && !entry.layer.empty();
}
/// Whether any of its files are kept on disk.
bool writesToDisk(const JailSpec& spec);

/// 12 random hexadecimal digits.
std::string newId();

/// A workspace that is ready to be mounted.
struct WorkspaceMount {
    std::shared_ptr<files::Workspace> workspace;
    /// On disk. The jail holds it until its mounts are gone.
    Fd lock;
    /// In place of those two, for a jail that is prepared before its run.
    std::shared_ptr<files::SpareFolder> spare;
};

/// What a sandbox has on disk, in bytes.
struct DiskUse {
    std::uint64_t workspace = 0;
    std::uint64_t keptHome = 0;
};

/// One sandbox's spawner, cgroup, root and init, made from a blueprint and confirmed. It is used once.
class Jail {
public:
    Jail(LaunchContext context, Blueprint blueprint, std::string description,
         std::shared_ptr<SystemRoot> systemRoot = nullptr);

    /// Ends when the init waits for its first command. Throws Error. `name` is the cgroup's.
    /// Without a workspace, what is written to an overlay is not kept, and a copy in its place stays empty.
    Task<> prepare(std::string name, WorkspaceMount mount = {});
    /// Gives a jail that was prepared without one its workspace, and has its overlays forget what they saw meanwhile.
    Task<> useWorkspace(WorkspaceMount mount);
    [[nodiscard]] const files::SpareFolder* spareFolder() const { return mount_.spare.get(); }
    /// Await it before destruction, whether or not `prepare` succeeded.
    Task<> dismantle();

    [[nodiscard]] const Blueprint& blueprint() const { return blueprint_; }
    [[nodiscard]] const std::string& description() const { return description_; }
    [[nodiscard]] bool isAlive() const { return ready_ && !init_->isDead(); }
    [[nodiscard]] InitLink& init() { return *init_; }
    [[nodiscard]] const std::shared_ptr<const seccomp::Filter>& filter() const { return filter_; }
    [[nodiscard]] const std::vector<std::string>& notices() const { return notices_; }
    /// Why the sandbox's namespaces could not be limited in number, if so.
    [[nodiscard]] const std::optional<std::string>& uncapped() const { return uncapped_; }

    /// The directory behind a scratch path or an overlay's changes. It stays readable when the sandbox has ended.
    [[nodiscard]] int storage(const SandboxPath& inside) const;
    /// Of the scratch in memory.
    [[nodiscard]] bool isScratchFull() const;
    /// Walks the files on disk, and those that were deleted while open. None if the walk was thrown off by their
    /// moving. One call at a time.
    Task<std::optional<DiskUse>> measure();
    /// The sandbox's /proc. Only a sandbox with an overlay, or with files on disk, has it open.
    [[nodiscard]] int processes() const { return processes_.get(); }
    /// The indices in the root of the overlays for which no copy stands in.
    [[nodiscard]] const std::vector<std::uint32_t>& mountedOverlays() const { return mountedOverlays_; }
    /// Makes such an overlay show the host's files as they are now, and wakes the watchers of these directories.
    Task<> refresh(std::uint32_t overlay, std::set<std::string> directories = {});
    /// Empty without an egress socket.
    Fd takeEgressListener() { return std::move(egress_); }
    /// The sandbox's /dev/pts.
    [[nodiscard]] int terminals() const { return terminals_.get(); }

    /// The workload's own: our helpers and their set-up are not counted. Empty without a cgroup.
    [[nodiscard]] cgroup::Counters counters() const;
    /// Replacing a file on the host lifts whatever is mounted on it in a sandbox.
    [[nodiscard]] bool mountsChanged();
    /// Has each such mount put back, until it is cancelled.
    Task<> keepCovered();

private:
    Task<> assemble(std::string name);
    Task<> startSpawner();
    Task<> lendSystemRoot();
    Task<jail::Message> nextReport();
    Task<> collectRoot();
    Task<> fillWithCopy(const RootEntry& entry);
    Task<> launch();
    [[noreturn]] void fail() const;

    LaunchContext context_;
    Blueprint blueprint_;
    std::string description_;
    /// Until the spawner has its clone.
    std::shared_ptr<SystemRoot> systemRoot_;
    std::shared_ptr<const seccomp::Filter> filter_;
    std::vector<std::string> notices_;
    std::optional<std::string> uncapped_;
    WorkspaceMount mount_;

    std::optional<Process> spawner_;
    AsyncChannel spawnerChannel_;
    /// The helpers' stderr, until the init is ready.
    Fd complaints_;
    std::unique_ptr<cgroup::Cgroup> cgroup_;
    std::unique_ptr<InitLink> init_;
    bool ready_ = false;
    std::uint64_t setUpCpuUsec_ = 0;

    std::map<SandboxPath, Fd> storage_;
    std::vector<std::uint32_t> mountedOverlays_;
    AsyncMutex refreshing_;
    Fd egress_;
    Fd terminals_;
    Fd processes_;
    /// It holds the network namespace, so that the kernel destroys that only once the caller has its answer.
    Fd networkSocket_;
    /// It also holds the mount namespace, so that tearing that down is on nobody's clock.
    Fd mountTable_;
    /// A second one for the loop, since looking at a table takes the news of its change.
    AsyncFd watchedTable_;
    bool mountsChanged_ = false;
};

} // namespace sandboxd
