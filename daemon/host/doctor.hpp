#pragma once

#include "common/rpc/daemon_messages.hpp"
#include "daemon/plan/host.hpp"

namespace sandboxd {

/// Each runtime and control on this host. The controls' fates are the planner's own, for a policy that asks for all.
/// Blocks.
rpc::DoctorResult examineHost(const HostAbilities& abilities, const OwnPaths& own);

} // namespace sandboxd
