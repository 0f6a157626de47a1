#pragma once

#include "common/sys/fd.hpp"
#include "daemon/plan/jail_spec.hpp"

#include <map>

namespace sandboxd::jail {

/// By their index in the root. A copy is not among them.
using OverlayMounts = std::map<std::uint32_t, Fd>;

/// Builds the whole root at `stagedRoot`, and sends the daemon the descriptors that it needs of it.
///
/// The runtime gets the finished root as one mount, and so walks no path that a workload wrote. It makes a further user
/// namespace, in which the kernel locks each of these mounts against being lifted or made writable.
/// With `systemTrees`, those stand for the system entries.
OverlayMounts buildRoot(const JailSpec& spec, const std::vector<Fd>& systemTrees = {});

/// Shows the sandbox its own cgroup, so that Java and Node size their heaps by it.
void mountCgroup(int directory);

} // namespace sandboxd::jail
