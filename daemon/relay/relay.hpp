#pragma once

#include "daemon/loop/task.hpp"

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace sandboxd::net {

/// Bytes delivered, as the client sees them.
struct Traffic {
    std::uint64_t sent = 0;
    std::uint64_t received = 0;
};

/// Sees all that the client has sent so far, which is held back until it returns true. It may throw to end the relay.
using Screen = std::function<bool(std::string_view opening)>;

struct RelayOpening {
    /// What was read from each side before the relay began.
    std::string fromClient;
    std::string fromServer;
    Screen screen;
};

/// Takes the one descriptor that a loop's relays share, so that no connection has to find it during a shortage.
void prepareRelays(Loop& loop);

/// Carries bytes between two non-blocking stream sockets until both directions have ended. It passes half-closes on.
/// `traffic` is up to date at all times, so also after a cancellation.
Task<> relay(Loop& loop, int client, int server, Traffic& traffic, RelayOpening& opening);

} // namespace sandboxd::net
