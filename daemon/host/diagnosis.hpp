#pragma once

#include "daemon/plan/host.hpp"

namespace sandboxd {

/// Why a runtime's trial failed with the message `failure`, and the command that mends it.
Finding diagnoseRuntime(Runtime runtime, const std::string& failure, HostFiles& files);

Finding missingBubblewrap();

} // namespace sandboxd
