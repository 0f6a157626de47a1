#pragma once

#include "common/policy/host_rule.hpp"
#include "daemon/loop/async_fd.hpp"
#include "daemon/loop/task_group.hpp"

#include <cstdint>
#include <functional>
#include <map>
#include <memory>

namespace sandboxd::net {

/// The listeners on the addresses that stand for names, in one sandbox. Each has one target for its whole life, so
/// where a connection leads depends only on the address and port that it reached.
class NameListeners {
public:
    /// The one that was wanted longest ago makes room for one more.
    static constexpr std::size_t maxListeners = 256;

    using Handler = std::function<void(const HostRule& target, Fd client)>;

    NameListeners(Loop& loop, Handler handler);

    /// Whether there is a listener for it already, which then counts as wanted now.
    bool renew(std::uint32_t address, const HostRule& target);
    /// `socket` is a new one of the sandbox's network. Throws SystemError.
    void open(Fd socket, std::uint32_t address, const HostRule& target);
    /// Makes way for a server of the workload's on every address. No connection that has arrived is lost.
    void closePort(std::uint16_t port);
    [[nodiscard]] bool empty() const { return listeners_.empty(); }

    /// Hands over the connections that have arrived, too. Await it before destruction.
    Task<> stop();

private:
    struct Listener {
        AsyncFd socket;
        HostRule target;
        bool forced = false;
        std::uint64_t wanted = 0;
    };
    /// By port and address.
    using Listeners = std::map<std::pair<std::uint16_t, std::uint32_t>, std::shared_ptr<Listener>>;

    Task<> serve(std::shared_ptr<Listener> listener);
    /// Returns the errno that ended it, or 0 after `most`.
    int takeWaiting(const Listener& listener, int most);
    Listeners::iterator close(Listeners::iterator entry);

    Loop& loop_;
    Handler handler_;
    Listeners listeners_;
    std::uint64_t wants_ = 0;
    TaskGroup serving_;
};

} // namespace sandboxd::net
