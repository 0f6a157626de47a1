#pragma once

#include "common/sys/fd.hpp"
#include "daemon/plan/jail_spec.hpp"

namespace sandboxd::jail {

/// A detached mount for each of `systemDirectories`, from the system root that the daemon's next message holds. If it
/// holds none, one is built and handed to the daemon. For before the spawner enters its own namespaces.
std::vector<Fd> cloneSystemRoot(const JailSpec& spec);

} // namespace sandboxd::jail
