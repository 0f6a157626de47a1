#pragma once

#include "common/sys/path.hpp"

// Where a user's files are, by the XDG variables and their usual defaults.
namespace sandboxd::user_paths {

/// $HOME, or the path that Debian gives to users without one.
HostPath home();
HostPath configHome();
HostPath dataHome();

HostPath configDirectory();
HostPath policies();
HostPath services();
HostPath secrets();
HostPath defaultStateDirectory();

/// Creates the socket's folder, and refuses one that another user could have prepared.
HostPath defaultSocket();

} // namespace sandboxd::user_paths
