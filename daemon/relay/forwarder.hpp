#pragma once

#include "common/sys/fd.hpp"
#include "daemon/loop/task.hpp"

#include <functional>
#include <memory>

namespace sandboxd::net {

/// Gives a connected, non-blocking socket, or throws Error.
using Dial = std::function<Task<Fd>()>;

/// Relays each connection of `listener` to what `dial` reaches.
class Forwarder {
public:
    Forwarder(Loop& loop, Fd listener, Dial dial);
    ~Forwarder();

    /// Closes the listener and every connection. Await it before destruction.
    Task<> stop();

private:
    struct State;
    std::unique_ptr<State> state_;
};

} // namespace sandboxd::net
