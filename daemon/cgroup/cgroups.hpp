#pragma once

#include "common/rpc/finding.hpp"
#include "common/sys/path.hpp"
#include "daemon/loop/task.hpp"

#include <cstdint>
#include <memory>
#include <sys/types.h>

namespace sandboxd {
class Workers;
}

namespace sandboxd::cgroup {

/// What `work/` gets, exactly. A limit is absent when its controller is.
struct Limits {
    std::optional<std::uint64_t> memoryBytes;
    /// Our helpers in `work/` are already counted in.
    std::optional<std::uint64_t> tasks;
    std::optional<double> cpus;
};

/// From `work/` alone. A figure that this kernel or a missing controller does not give is absent.
struct Counters {
    std::optional<std::uint64_t> memoryBytes;
    std::optional<std::uint64_t> memoryPeakBytes;
    std::optional<std::uint64_t> tasks;
    std::optional<std::uint64_t> tasksPeak;
    std::optional<std::uint64_t> cpuUsageUsec;
    std::optional<std::uint64_t> oomKills;
    std::optional<std::uint64_t> taskLimitHits;
};

/// Each controller, judged by itself on a real cgroup.
struct Support {
    rpc::Finding memory;
    rpc::Finding processes;
    rpc::Finding cpu;
};

/// One sandbox's cgroup: its keeper process in `keeper/`, and a `work/` with the limits.
class Cgroup {
public:
    ~Cgroup();

    /// For CLONE_INTO_CGROUP.
    [[nodiscard]] int workDirectory() const;
    [[nodiscard]] const HostPath& workPath() const;
    /// Whether the process is in `work/`.
    [[nodiscard]] bool holds(pid_t pid) const;
    [[nodiscard]] Counters counters() const;
    /// SIGKILL to all in `work/`.
    void kill() const;
    /// Once the keeper has been reaped: waits until nothing is left, and removes what systemd will not.
    Task<> remove();
};

/// Makes cgroups: as transient scopes of the systemd user manager, or else in a subtree delegated to the daemon.
class Cgroups {
public:
    /// `instance` is short, and tells this daemon's cgroups from those of the same user's other daemons.
    Cgroups(Loop& loop, Workers& workers, std::string instance);
    ~Cgroups();

    /// Chooses the backend by trying it, and clears what an earlier daemon of this instance left. May be repeated.
    Task<Support> probe();

    /// Moves `keeper`, a child of ours that waits, into a new cgroup, and reads every limit back. Throws Error.
    /// `name` is `[a-z0-9-]+` and unique.
    Task<std::unique_ptr<Cgroup>> enclose(pid_t keeper, std::string name, std::string description, Limits limits);

    /// Await it before destruction.
    Task<> stop();
};

} // namespace sandboxd::cgroup
