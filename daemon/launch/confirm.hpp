#pragma once

#include "daemon/plan/jail_spec.hpp"

#include <sys/types.h>

namespace sandboxd {

/// The process behind a pidfd, as the daemon numbers it.
pid_t pidOf(int pidfd);

/// Asks the kernel, and not the runtime, whether an init that has started nothing yet has the root, the namespaces,
/// the ids and the capabilities of its plan. Throws Error.
void confirmIsolation(pid_t init, const JailSpec& spec);

/// Throws Error unless the init has a mount at each of these paths.
void confirmMounted(pid_t init, const std::vector<SandboxPath>& paths);

} // namespace sandboxd
