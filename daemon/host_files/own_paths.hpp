#pragma once

#include "daemon/plan/host.hpp"

namespace sandboxd {

/// Also creates the user's folder for secrets: only what exists can be covered in a sandbox.
OwnPaths findOwnPaths(const HostPath& socket, const HostPath& stateDirectory,
                      const std::vector<HostPath>& policyDirectories);

} // namespace sandboxd
