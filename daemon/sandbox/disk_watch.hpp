#pragma once

#include "common/evidence/record.hpp"
#include "daemon/launch/jail.hpp"

namespace sandboxd {

/// Holds a sandbox's files on disk to `maxWorkspaceMb`, and keeps it from filling the disk. No kernel quota does that.
///
/// The disk's free space is cheap to ask for, so it is polled. The files are walked only once enough has gone for the
/// limit to be in reach, and now and then in case another program freed as much meanwhile.
class DiskWatch {
public:
    /// Is called once, when the sandbox has to be ended.
    using Alarm = std::function<void(std::string reason, evidence::Violation violation)>;

    DiskWatch(LaunchContext context, Jail& jail, Alarm alarm);

    /// A workspace that `holdsFiles` is measured first. If it is past its limit already it may shrink, but not grow.
    Task<> start(bool holdsFiles);
    /// For a command's end, which may have come between two looks.
    Task<> catchUp();
    /// Await it before destruction.
    Task<> stop();

private:
    struct Space {
        std::uint64_t bytes = 0;
        /// None where the file system has no fixed number.
        std::optional<std::uint64_t> inodes;
    };

    Task<Space> freeSpace();
    Task<> keepPolling();
    Task<> look();
    Task<> keepWalking();
    void judge(const std::optional<DiskUse>& use);
    void raise(std::string reason, std::string target);
    void walkSoon();

    LaunchContext context_;
    Jail& jail_;
    Alarm alarm_;
    /// Any directory of the file system.
    Fd disk_;
    std::uint64_t limit_;
    /// The limit, or more for a workspace that began past it.
    std::uint64_t allowed_;
    std::uint64_t used_ = 0;
    /// Only a kept home's growth counts, since other sandboxes filled it too.
    std::optional<std::uint64_t> homeAtStart_;
    Space floor_;
    Space free_;
    /// How far the free space has moved since the last walk began.
    std::uint64_t consumed_ = 0;
    Clock::time_point lastChange_ = Clock::now();
    Clock::time_point routineWalk_;
    unsigned failedWalks_ = 0;
    AsyncEvent due_;
    AsyncEvent idle_;
    TaskGroup tasks_;
};

} // namespace sandboxd
