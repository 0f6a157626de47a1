#include "daemon/egress/name_listeners.hpp"

#include "common/sys/error.hpp"
#include "daemon/loop/waiting.hpp"

#include <algorithm>
#include <cerrno>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

namespace sandboxd::net {
namespace {

constexpr int nameBacklog = 1024;
constexpr int acceptsPerTurn = 16;

int setSocketFlag(const Fd& socket, int level, int name, int value) {
    return ::setsockopt(socket.get(), level, name, &value, sizeof value);
}

/// A server of the workload's on 0.0.0.0 holds its port on every address, and would get the name's connections. Linux
/// lets a socket in repair mode bind all the same, and then prefers it for its one address. True if that was needed.
bool bindBesideServers(const Fd& socket, std::uint32_t address, std::uint16_t port) {
    const sockaddr_in place{.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(address)}};
    const auto bindIt = [&] { return ::bind(socket.get(), reinterpret_cast<const sockaddr*>(&place), sizeof place); };
    setSocketFlag(socket, SOL_SOCKET, SO_REUSEADDR, 1);
    if (bindIt() == 0) {
        return false;
    }
    checked(errno == EADDRINUSE ? setSocketFlag(socket, IPPROTO_TCP, TCP_REPAIR, TCP_REPAIR_ON) : -1,
            "take the name's port inside");
    checked(bindIt(), "take the name's port inside");
    return true;
}

/// A connection inherits its listener's mode. Leaving that mode clears SO_REUSEADDR.
bool leaveRepairMode(const Fd& client) {
    return setSocketFlag(client, IPPROTO_TCP, TCP_REPAIR, TCP_REPAIR_OFF_NO_WP) == 0 &&
           setSocketFlag(client, SOL_SOCKET, SO_REUSEADDR, 1) == 0;
}

} // namespace

NameListeners::NameListeners(Loop& loop, Handler handler) : loop_(loop), handler_(std::move(handler)), serving_(loop) {}

bool NameListeners::renew(std::uint32_t address, const HostRule& target) {
    const auto found = listeners_.find({target.port.value_or(0), address});
    if (found == listeners_.end()) {
        return false;
    }
    if (found->second->target != target) {
        close(found);
        return false;
    }
    found->second->wanted = ++wants_;
    return true;
}

void NameListeners::open(Fd socket, std::uint32_t address, const HostRule& target) {
    if (renew(address, target)) {
        return;
    }
    const std::uint16_t port = target.port.value_or(0);
    const bool forced = bindBesideServers(socket, address, port);
    checked(::listen(socket.get(), nameBacklog), "listen on the name's port inside");
    if (listeners_.size() == maxListeners) {
        close(std::ranges::min_element(listeners_, {}, [](const auto& entry) { return entry.second->wanted; }));
    }
    auto listener = std::make_shared<Listener>(Listener{AsyncFd(loop_, std::move(socket)), target, forced, ++wants_});
    listeners_.emplace(std::pair(port, address), listener);
    serving_.spawn(serve(std::move(listener)));
}

void NameListeners::closePort(std::uint16_t port) {
    for (auto entry = listeners_.lower_bound({port, 0}); entry != listeners_.end() && entry->first.first == port;) {
        entry = close(entry);
    }
}

NameListeners::Listeners::iterator NameListeners::close(Listeners::iterator entry) {
    takeWaiting(*entry->second, nameBacklog + 1);
    entry->second->socket.close();
    return listeners_.erase(entry);
}

int NameListeners::takeWaiting(const Listener& listener, int most) {
    for (; most > 0; --most) {
        Fd client(::accept4(listener.socket.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
        if (!client && errno != ECONNABORTED) {
            return errno;
        }
        if (client && (!listener.forced || leaveRepairMode(client))) {
            handler_(listener.target, std::move(client));
        }
    }
    return 0;
}

Task<> NameListeners::serve(std::shared_ptr<Listener> listener) {
    while (listener->socket) {
        co_await listener->socket.readable();
        const int failure = listener->socket ? takeWaiting(*listener, acceptsPerTurn) : 0;
        if (failure != 0 && failure != EAGAIN) {
            // The connection stays in the backlog, and nothing announces a free descriptor.
            co_await sleepFor(std::chrono::milliseconds(50));
        }
    }
}

Task<> NameListeners::stop() {
    co_await serving_.stop();
    while (!listeners_.empty()) {
        close(listeners_.begin());
    }
}

} // namespace sandboxd::net
