#pragma once

#include "client/connection/connection.hpp"
#include "client/streams/detach_key.hpp"
#include "common/rpc/run_messages.hpp"

#include <cstdint>
#include <string>
#include <unistd.h>
#include <vector>

namespace sandboxd::client {

struct Destinations {
    int out = STDOUT_FILENO;
    int err = STDERR_FILENO;
    /// For each.
    std::size_t limit = SIZE_MAX;
};

struct AttachOptions {
    Destinations destinations;
    bool withTerminal = false;
    /// Given for a command that outlives its client.
    std::optional<DetachKey> detachKey;
    /// As in the request. Each is joined to our descriptor of its number.
    std::vector<rpc::PipeRequest> pipes;
};

struct Ending {
    /// The call's result, unless it was left.
    Json result;
    bool detached = false;
    bool forwardedInterrupt = false;
    /// Why some output did not reach its destination, if so.
    std::string lostOutput;
};

/// Stands in for a workload that has just started: passes on its streams, signals and terminal size, until the daemon
/// has answered and all output is delivered.
///
/// The caller's descriptors are shared with other processes, so they must stay blocking. Each stream therefore has a
/// thread, and this one waits only for signals and the daemon.
Ending attach(Connection& daemon, const std::string& runId, const AttachOptions& options);

} // namespace sandboxd::client
