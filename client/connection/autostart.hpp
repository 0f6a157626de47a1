#pragma once

#include "common/sys/fd.hpp"
#include "common/sys/path.hpp"

#include <optional>

namespace sandboxd::client {

/// No descriptor, if nothing listens there. Throws if another user does.
Fd connectIfListening(const HostPath& socket);

/// To the daemon at `named`. Without one, to that at the default socket or that of the default state directory,
/// wherever it listens. It never wakes a daemon through a socket that systemd holds.
Fd connectIfRunning(const std::optional<HostPath>& named);

/// If no daemon runs, starts one at the default socket, as the systemd unit if there is one.
Fd connectOrStart();

} // namespace sandboxd::client
