#include "daemon/relay/pipe_pool.hpp"

#include <array>
#include <fcntl.h>
#include <unistd.h>

namespace sandboxd::net {

std::optional<Pipe> PipePool::borrow() {
    if (spares_.empty()) {
        std::array<int, 2> ends{};
        if (lent_ == maxPipes || ::pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) < 0) {
            return std::nullopt;
        }
        spares_.push_back({.read = Fd(ends[0]), .write = Fd(ends[1])});
        ::fcntl(ends[0], F_SETPIPE_SZ, pipeBytes); // if refused, a smaller pipe is only slower
    }
    Pipe pipe = std::move(spares_.back());
    spares_.pop_back();
    ++lent_;
    return pipe;
}

void PipePool::giveBack(Pipe empty) {
    --lent_;
    spares_.push_back(std::move(empty));
}

void PipePool::discard(Pipe /*used*/) {
    --lent_;
}

} // namespace sandboxd::net
