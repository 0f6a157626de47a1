#pragma once

#include "daemon/git/git_messages.hpp"

namespace sandboxd::git {

/// Returns in process 1 of new namespaces, with no capability, no network and a root of these mounts alone. The
/// calling process waits for that one, and exits as it does. Each dies with its parent.
void confine(const std::vector<files::GitMount>& mounts);

} // namespace sandboxd::git
