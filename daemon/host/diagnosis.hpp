#pragma once

#include "daemon/plan/host.hpp"

namespace sandboxd {

/// Why a runtime's trial failed with the message `failure`, and the command that mends it.
rpc::Finding diagnoseRuntime(Runtime runtime, const std::string& failure, HostFiles& files);

rpc::Finding missingBubblewrap();

} // namespace sandboxd
