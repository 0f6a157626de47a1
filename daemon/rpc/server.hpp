#pragma once

#include "daemon/loop/async_fd.hpp"
#include "daemon/loop/task_group.hpp"

#include <cstddef>
#include <functional>
#include <set>
#include <sys/types.h>
#include <unistd.h>

namespace sandboxd {

class Dispatcher;
class RpcConnection;

/// Serves JSON-RPC to the clients of a listening Unix socket, from the loop's next turn until `stop()`, which its
/// owner must await.
class Server {
public:
    /// Clients of any user but `owner` are refused.
    Server(Loop& loop, Fd listener, const Dispatcher& dispatcher, uid_t owner = ::geteuid());

    /// A connection counts until its last call has ended, even if its client left.
    [[nodiscard]] std::size_t connections() const { return connections_.size(); }
    void onConnectionsChanged(std::function<void(std::size_t)> callback) { changed_ = std::move(callback); }

    /// Closes the listener. Open connections go on.
    void stopAccepting();
    /// Starts no more calls, and ends every `Caller::gone()`. Calls in flight have `grace` to end and be answered, and
    /// are then cancelled.
    Task<> stop(Clock::duration grace = std::chrono::seconds(5));

private:
    Task<> acceptClients();
    Task<> serve(Fd socket);

    Loop& loop_;
    const Dispatcher& dispatcher_;
    uid_t owner_;
    AsyncFd listener_;
    std::set<RpcConnection*> connections_;
    std::function<void(std::size_t)> changed_ = [](std::size_t) {};
    bool stopping_ = false;
    TaskGroup acceptor_;
    TaskGroup clients_;
};

} // namespace sandboxd
