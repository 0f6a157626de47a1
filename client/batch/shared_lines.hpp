#pragma once

#include "common/sys/fd.hpp"
#include "common/sys/path.hpp"

#include <cstdint>

namespace sandboxd::client {

/// A file of JSON Lines to which several machines add. NFS has no atomic append, so each writes under a lock on the
/// file itself, which also makes NFS forget the size that it knew. Whoever gets the lock cuts off the half line of a
/// writer that died.
class SharedLines {
public:
    /// Creates it if need be.
    explicit SharedLines(HostPath path);

    /// Returns once the lines are on the disk.
    void append(std::string_view lines);
    /// Goes back to the start, and says how many bytes from there on are whole lines, which never change.
    std::uint64_t rewind();

    [[nodiscard]] int fd() const { return file_.get(); }

private:
    /// Under the lock. Returns the new size.
    off_t cutHalfLine();

    HostPath path_;
    Fd file_;
};

} // namespace sandboxd::client
