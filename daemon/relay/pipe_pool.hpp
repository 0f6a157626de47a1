#pragma once

#include "common/sys/fd.hpp"

#include <cstddef>
#include <optional>
#include <vector>

namespace sandboxd::net {

/// The pipes that splice needs, lent only while bytes are in them. They are few, because the kernel shrinks every
/// new pipe of a user whose pipes together grow too large.
class PipePool {
public:
    static constexpr std::size_t maxPipes = 16;
    static constexpr int pipeBytes = 512 << 10;

    /// An empty pipe; none if all are lent, or descriptors have run out.
    std::optional<Pipe> borrow();
    void giveBack(Pipe empty);
    /// For a pipe with bytes left in it, which nobody else may get.
    void discard(Pipe used);
    void closeSpares() { spares_.clear(); }

private:
    std::vector<Pipe> spares_;
    std::size_t lent_ = 0;
};

} // namespace sandboxd::net
