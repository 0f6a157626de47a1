#include "daemon/sandbox/disk_watch.hpp"

#include "common/sys/error.hpp"
#include "common/text/text.hpp"
#include "daemon/loop/workers.hpp"
#include "daemon/report/recorder.hpp"

#include <algorithm>
#include <fmt/format.h>
#include <sys/statvfs.h>

namespace sandboxd {
namespace {

using std::chrono::milliseconds;

/// What is left to other programs or, of a disk that had less, half of that.
constexpr std::uint64_t reservedBytes = 256 << 20;
constexpr std::uint64_t reservedInodes = 10'000;
/// Deleting files in an overlay takes a little room too.
constexpr std::uint64_t roomToCleanUp = 4 << 20;

/// The next look comes before a writer of this speed could reach a limit.
constexpr std::uint64_t fastestBytesPerMs = 4 << 20;
constexpr milliseconds busyInterval(10);
constexpr milliseconds quietInterval(100);
constexpr milliseconds longestInterval(500);
constexpr auto quietAfter = std::chrono::seconds(2);

constexpr auto routineInterval = std::chrono::seconds(5);
/// Routine walks take no more than this share of the time.
constexpr int routineShare = 200;
constexpr unsigned maxFailedWalks = 50;
constexpr auto catchUpLimit = std::chrono::seconds(5);

std::uint64_t beyond(std::uint64_t value, std::uint64_t mark) {
    return value - std::min(value, mark);
}

std::uint64_t distance(std::uint64_t one, std::uint64_t other) {
    return std::max(one, other) - std::min(one, other);
}

int directoryOnDisk(const Jail& jail) {
    const std::vector<RootEntry>& root = jail.blueprint().jail.root;
    return jail.storage(
        std::ranges::find_if(root, [](const RootEntry& entry) { return !entry.layer.empty(); })->inside);
}

} // namespace

DiskWatch::DiskWatch(LaunchContext context, Jail& jail, Alarm alarm)
    : context_(context),
      jail_(jail),
      alarm_(std::move(alarm)),
      disk_(duplicate(directoryOnDisk(jail))),
      limit_(jail.blueprint().jail.scratchBytes),
      allowed_(limit_),
      routineWalk_(Clock::now() + routineInterval),
      due_(context.loop),
      idle_(context.loop),
      tasks_(context.loop) {
    idle_.set();
}

Task<> DiskWatch::start(bool holdsFiles) {
    free_ = co_await freeSpace();
    floor_ = {std::min(reservedBytes, free_.bytes / 2), std::min(reservedInodes, free_.inodes.value_or(0) / 2)};
    if (holdsFiles) {
        const std::optional<DiskUse> use = co_await jail_.measure();
        if (use && use->workspace > limit_) {
            allowed_ = use->workspace + roomToCleanUp;
        }
        judge(use);
    } else if (std::ranges::any_of(jail_.blueprint().jail.root, isKeptHome)) {
        walkSoon();
    }
    tasks_.spawn(keepPolling());
    tasks_.spawn(keepWalking());
}

Task<DiskWatch::Space> DiskWatch::freeSpace() {
    auto ask = [this] {
        struct statvfs disk{};
        checked(::fstatvfs(disk_.get(), &disk), "ask for the disk's free space");
        return Space{disk.f_bavail * disk.f_frsize, disk.f_files == 0 ? std::nullopt : std::optional(disk.f_favail)};
    };
    co_return co_await context_.workers.run(ask);
}

Task<> DiskWatch::keepPolling() {
    while (alarm_) {
        const std::uint64_t room = std::min(beyond(allowed_, used_ + consumed_), beyond(free_.bytes, floor_.bytes));
        const milliseconds shortest = Clock::now() - lastChange_ < quietAfter ? busyInterval : quietInterval;
        co_await sleepFor(std::clamp(milliseconds(room / fastestBytesPerMs), shortest, longestInterval));
        try {
            co_await look();
        } catch (const Error& error) {
            raise(error.what(), diskTarget);
        }
    }
}

Task<> DiskWatch::look() {
    const Space now = co_await freeSpace();
    const Space before = std::exchange(free_, now);
    // A rise counts too: while another program frees space, the workload's writes go unseen.
    consumed_ += std::max(distance(before.bytes, now.bytes),
                          distance(before.inodes.value_or(0), now.inodes.value_or(0)) * leastBytesPerFile);
    const bool changed = now.bytes != before.bytes || now.inodes != before.inodes;
    lastChange_ = changed ? Clock::now() : lastChange_;
    if (now.bytes < floor_.bytes || (now.inodes && now.inodes < floor_.inodes)) {
        raise(fmt::format("the disk that holds the workspace has only {} left",
                          now.bytes < floor_.bytes ? humanBytes(now.bytes) : fmt::format("{} inodes", *now.inodes)),
              diskTarget);
    } else if (used_ + consumed_ > allowed_ || (changed && Clock::now() > routineWalk_)) {
        walkSoon();
    }
}

void DiskWatch::walkSoon() {
    if (alarm_) {
        idle_.reset();
        due_.set();
    }
}

Task<> DiskWatch::keepWalking() {
    while (alarm_) {
        co_await due_.wait();
        due_.reset();
        consumed_ = 0;
        const Clock::time_point began = Clock::now();
        routineWalk_ = Clock::time_point::max();
        const std::optional<DiskUse> use = co_await jail_.measure();
        const Clock::duration took = Clock::now() - began;
        routineWalk_ = Clock::now() + std::max<Clock::duration>(routineInterval, took * routineShare);
        judge(use);
        if (!due_.isSet() || !alarm_) {
            idle_.set();
        }
        co_await sleepFor(took);
    }
}

void DiskWatch::judge(const std::optional<DiskUse>& use) {
    const std::string limit = fmt::format("{} MB", limit_ >> 20U);
    if (!use) {
        if (++failedWalks_ == maxFailedWalks) {
            raise("the workspace cannot be measured: its directories are too deep, or keep moving", limit);
        }
        walkSoon();
        return;
    }
    failedWalks_ = 0;
    homeAtStart_ = homeAtStart_.value_or(use->keptHome);
    used_ = use->workspace + beyond(use->keptHome, *homeAtStart_);
    allowed_ = std::clamp(used_ + roomToCleanUp, limit_, allowed_);
    if (used_ > allowed_) {
        raise(fmt::format("the workspace grew to {} MB, past filesystem.maxWorkspaceMb of {}", used_ >> 20U,
                          limit_ >> 20U),
              limit);
    }
}

void DiskWatch::raise(std::string reason, std::string target) {
    if (const Alarm alarm = std::exchange(alarm_, nullptr)) {
        const auto allowWith =
            target == diskTarget ? std::nullopt : std::optional("a higher filesystem.maxWorkspaceMb");
        alarm(std::move(reason) + "; the sandbox was ended, and its changes are kept",
              {Control::Filesystem, "write", std::move(target), "killed", 1, allowWith});
    }
    idle_.set();
}

Task<> DiskWatch::catchUp() {
    if (alarm_) {
        co_await look();
        co_await idle_.waitFor(catchUpLimit);
    }
}

Task<> DiskWatch::stop() {
    alarm_ = nullptr;
    idle_.set();
    return tasks_.stop();
}

} // namespace sandboxd
