#pragma once

#include "common/sys/path.hpp"

#include <cstdint>

namespace sandboxd::evidence {

/// With less than this free, a disk counts as full.
inline constexpr std::uint64_t roomForARecord = 4 << 20;

/// A file that only holds space. SQLite needs some to open a ledger and to delete from it, so on a full disk it gets
/// this.
class DiskReserve {
public:
    /// Gives the space up if the disk is full.
    explicit DiskReserve(HostPath file);

    [[nodiscard]] bool diskIsFull() const;
    /// Takes the space, if it is not held and the disk can spare it.
    void take();
    void release();

private:
    [[nodiscard]] std::uint64_t freeBytes() const;

    HostPath file_;
    bool held_ = false;
};

} // namespace sandboxd::evidence
