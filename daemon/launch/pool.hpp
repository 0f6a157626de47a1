#pragma once

#include "daemon/launch/jail.hpp"

#include <list>

namespace sandboxd {

struct PoolInfo {
    /// 0 when the pool is off.
    std::uint64_t capacity = 0;
    std::uint64_t ready = 0;
    std::uint64_t hits = 0;
    std::uint64_t misses = 0;
};
BOOST_DESCRIBE_STRUCT(PoolInfo, (), (capacity, ready, hits, misses))

/// Makes jails ahead of their runs, and takes them down behind them.
///
/// A prepared jail has run nothing. Its blueprint names each mounted file by device and inode, so a changed policy
/// or a replaced path finds none.
class Pool {
public:
    Pool(LaunchContext context, std::size_t capacity);

    /// One that is still to be prepared, from a ready system root if its blueprint allows.
    std::shared_ptr<Jail> newJail(Blueprint blueprint, std::string description);
    /// One that is ready, or soon will be. Null if there is none.
    Task<std::shared_ptr<Jail>> take(const Blueprint& blueprint, const std::string& description);
    /// Makes the directories on disk that `spec` needs, and fills them in. It runs on a worker.
    using StorageMaker = std::function<WorkspaceMount(JailSpec& spec)>;
    /// Prepares another from the blueprint that `used` was planned with, if such a jail can wait.
    void replenish(const Blueprint& blueprint, const Jail& used, StorageMaker makeStorage);
    void retire(std::shared_ptr<Jail> jail);

    [[nodiscard]] PoolInfo info() const;
    /// Takes every jail down. Await it before destruction.
    Task<> stop();

private:
    struct Slot;

    Task<> tend(std::shared_ptr<Slot> slot, StorageMaker makeStorage);
    Task<> fill(Slot& slot, const StorageMaker& makeStorage);
    void dropAllIfHostMountsChanged();
    void dropIf(const std::function<bool(const Slot&)>& stale);

    LaunchContext context_;
    PoolInfo info_;
    /// Oldest first.
    std::list<std::shared_ptr<Slot>> slots_;
    SystemRoots systemRoots_;
    Fd hostMounts_;
    TaskGroup tasks_;
};

} // namespace sandboxd
