#pragma once

#include "common/sys/fd.hpp"
#include "common/sys/path.hpp"
#include "daemon/cgroup/limits.hpp"
#include "daemon/loop/task.hpp"

#include <cstdint>
#include <optional>
#include <sys/types.h>

namespace sandboxd::cgroup {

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

/// Who made a sandbox's cgroup, and so removes it.
enum class Owner : std::uint8_t { Systemd, Daemon };

/// One sandbox's cgroup: its keeper process in `keeper/`, and a `work/` with the limits.
/// It ends in this order: `kill`, `emptied`, `counters`, let the keeper go and reap it, `remove`.
class Cgroup {
public:
    /// Makes `keeper/` and `work/` in `top`, moves the keeper and confirms the limits. Blocks for some milliseconds.
    Cgroup(Loop& loop, HostPath top, Owner owner, pid_t keeper, const Limits& limits);
    Cgroup(const Cgroup&) = delete;
    Cgroup& operator=(const Cgroup&) = delete;
    /// Kills what is still in `work/`.
    ~Cgroup();

    /// Sets further limits, and reads them back.
    void limit(const Limits& limits);

    /// For CLONE_INTO_CGROUP.
    [[nodiscard]] int workDirectory() const { return work_.get(); }
    [[nodiscard]] const HostPath& workPath() const { return workPath_; }
    /// Whether the process is in `work/`.
    [[nodiscard]] bool holds(pid_t pid) const;
    /// Read them while the keeper lives: systemd removes a scope as soon as it is empty.
    [[nodiscard]] Counters counters() const;
    /// SIGKILL to all in `work/`.
    void kill() const;
    /// Waits until no process is in `work/`. Throws Error if some outlast half a minute.
    Task<> emptied() const;
    /// Once the keeper has been reaped: waits until nothing is left, and removes what systemd will not.
    Task<> remove();

private:
    void makeChildren(pid_t keeper, const Limits& limits);
    void removeIfOurs() const;

    Loop& loop_;
    HostPath top_;
    HostPath workPath_;
    Owner owner_;
    Fd work_;
    /// Open from the start, so that a daemon that is out of descriptors can still kill.
    Fd killSwitch_;
};

} // namespace sandboxd::cgroup
