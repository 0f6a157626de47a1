#pragma once

#include "common/sys/fd.hpp"
#include "common/sys/path.hpp"

namespace sandboxd::client {

/// No descriptor, if nothing listens there. Throws if another user does.
Fd connectIfListening(const HostPath& socket);

/// The same, but it never wakes a daemon through a socket that systemd holds.
Fd connectIfRunning(const HostPath& socket);

/// Starts the daemon of the default `socket`, as the systemd unit if there is one, and connects to it.
Fd startDaemon(const HostPath& socket);

} // namespace sandboxd::client
