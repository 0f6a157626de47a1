#pragma once

#include "daemon/plan/host.hpp"

namespace sandboxd {

/// Why a runtime's trial failed with the message `failure`, and the command that mends it.
Finding diagnoseRuntime(Runtime runtime, const std::string& failure, HostFiles& files);

/// Whether Ubuntu's switch is on, by which only a program with an AppArmor profile may use user namespaces.
bool isUserNamespaceSysctlOn(HostFiles& files);

Finding missingBubblewrap();

} // namespace sandboxd
