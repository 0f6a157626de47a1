#include "daemon/launch/async_channel.hpp"

#include <sys/socket.h>

namespace sandboxd {

Fd AsyncChannel::open(Loop& loop) {
    auto [ours, theirs] = makeSocketPair(SOCK_SEQPACKET);
    socket_ = AsyncFd(loop, std::move(ours));
    return std::move(theirs);
}

bool AsyncChannel::send(jail::MessageType type, std::uint32_t subject, int value, const std::vector<int>& descriptors) {
    return socket_ && jail::send(socket_.get(), type, subject, value, descriptors);
}

Task<std::optional<jail::Message>> AsyncChannel::next() {
    while (true) {
        co_await socket_.readable();
        jail::Received received = jail::receive(socket_.get());
        if (received.message || received.closed) {
            co_return std::move(received.message);
        }
    }
}

std::optional<jail::Message> AsyncChannel::nextWithoutWaiting() {
    return jail::receive(socket_.get()).message;
}

} // namespace sandboxd
