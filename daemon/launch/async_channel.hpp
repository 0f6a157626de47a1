#pragma once

#include "daemon/helpers/channel.hpp"
#include "daemon/loop/async_fd.hpp"

namespace sandboxd {

/// The daemon's end of a helper's channel.
class AsyncChannel {
public:
    /// Returns the helper's end.
    Fd open(Loop& loop);
    void close() { socket_.close(); }

    /// False if the helper is gone, or has stopped reading.
    bool send(jail::MessageType type, std::uint32_t subject = 0, int value = 0,
              const std::vector<int>& descriptors = {});
    /// None once the channel has closed.
    Task<std::optional<jail::Message>> next();
    /// What has come already.
    std::optional<jail::Message> nextWithoutWaiting();

private:
    AsyncFd socket_;
};

} // namespace sandboxd
