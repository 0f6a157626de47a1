#pragma once

#include "common/sys/path.hpp"

#include <optional>

// Where a user's files are, by the XDG variables and their usual defaults.
namespace sandboxd::user_paths {

/// $HOME, or the path that Debian gives to users without one.
HostPath home();
HostPath configHome();
HostPath dataHome();

HostPath configDirectory();
HostPath policies();
HostPath agents();
HostPath services();
HostPath secrets();
HostPath defaultStateDirectory();

/// $XDG_RUNTIME_DIR or, for a program that was started without it, as by cron, the one that logind keeps for the user.
std::optional<HostPath> runtimeDirectory();

/// Creates the socket's folder, and refuses one that another user could have prepared.
HostPath defaultSocket();

} // namespace sandboxd::user_paths
