#pragma once

#include "daemon/launch/jail.hpp"

namespace sandboxd {

/// A sandbox with nothing in it, for trying what a host can do.
Blueprint trialBlueprint(Runtime runtime, HostPath bubblewrap = {});

/// Whether an overlay can keep its changes in memory and on disk, or a copy has to serve, and whether the number of a
/// sandbox's namespaces can be limited. Found by making such sandboxes.
Task<std::vector<Finding>> tryStorage(LaunchContext context, HostPath stateDirectory);

} // namespace sandboxd
