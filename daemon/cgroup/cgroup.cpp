#include "daemon/cgroup/cgroup.hpp"

#include "common/sys/file.hpp"
#include "daemon/cgroup/hierarchy.hpp"
#include "daemon/cgroup/unavailable.hpp"

#include <fcntl.h>
#include <tuple>
#include <unistd.h>

namespace sandboxd::cgroup {

Cgroup::Cgroup(Loop& loop, HostPath top, Owner owner, pid_t keeper, const Limits& limits)
    : loop_(loop), top_(std::move(top)), workPath_(top_ / "work"), owner_(owner) {
    if (owner_ == Owner::Daemon) {
        makeCgroup(top_);
    }
    try {
        makeChildren(keeper, limits);
    } catch (const Error&) {
        removeIfOurs();
        throw;
    }
}

void Cgroup::makeChildren(pid_t keeper, const Limits& limits) {
    makeCgroup(top_ / "keeper");
    makeCgroup(workPath_);
    work_ = openFile(workPath_, O_RDONLY | O_DIRECTORY);
    if (::faccessat(work_.get(), "cgroup.kill", F_OK, 0) < 0) {
        throw Unavailable("this kernel cannot kill a whole cgroup", "upgrade to Linux 5.14 or later");
    }
    killSwitch_ = openBeneath(work_.get(), "cgroup.kill", O_WRONLY);

    const auto moveKeeper = [&] { writeControlFile(AT_FDCWD, top_ / "keeper/cgroup.procs", std::to_string(keeper)); };
    if (owner_ == Owner::Systemd) {
        // The keeper is in `top`, and a cgroup that holds a process cannot hand controllers down.
        moveKeeper();
        limit(limits);
    } else {
        // In this order a failure leaves the cgroup empty, so that it can be removed.
        limit(limits);
        moveKeeper();
    }
}

Cgroup::~Cgroup() {
    kill();
    removeIfOurs();
}

void Cgroup::limit(const Limits& limits) {
    applyLimits(openFile(top_, O_PATH | O_DIRECTORY).get(), work_.get(), limits);
}

bool Cgroup::holds(pid_t pid) const {
    try {
        return cgroupOf(pid) == workPath_;
    } catch (const Error&) {
        return false;
    }
}

Counters Cgroup::counters() const {
    const int work = work_.get();
    return {.memoryBytes = readFigure(work, "memory.current"),
            .memoryPeakBytes = readFigure(work, "memory.peak"),
            .tasks = readFigure(work, "pids.current"),
            .tasksPeak = readFigure(work, "pids.peak"),
            .cpuUsageUsec = readFigure(work, "cpu.stat", "usage_usec"),
            .oomKills = readFigure(work, "memory.events", "oom_kill"),
            .taskLimitHits = readFigure(work, "pids.events", "max")};
}

void Cgroup::kill() const {
    // It fails only when the cgroup is gone.
    std::ignore = ::write(killSwitch_.get(), "1", 1);
}

Task<> Cgroup::emptied() const {
    return waitUntilEmpty(loop_, workPath_);
}

Task<> Cgroup::remove() {
    kill();
    co_await emptied();
    removeIfOurs();
}

void Cgroup::removeIfOurs() const {
    if (owner_ == Owner::Daemon) {
        removeCgroup(top_);
    }
}

} // namespace sandboxd::cgroup
