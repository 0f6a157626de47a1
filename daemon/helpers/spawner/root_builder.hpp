#pragma once

#include "daemon/plan/jail_spec.hpp"

namespace sandboxd::jail {

/// Builds the whole root at `stagedRoot`, and sends the daemon the descriptors that it needs of it.
///
/// No bubblewrap ever walks a path that a workload wrote, since it gets the finished root as one mount. And since it
/// makes a further user namespace, the kernel locks each of these mounts against being lifted or made writable.
void buildRoot(const JailSpec& spec);

/// Shows the sandbox its own cgroup, so that Java and Node size their heaps by it.
void mountCgroup(int directory);

} // namespace sandboxd::jail
