#pragma once

#include "common/rpc/daemon_messages.hpp"
#include "daemon/sandbox/lives.hpp"

namespace sandboxd::check {

/// Tries each probe in a sandbox under the policy. One that is stopped is tried again with its control off, and counts
/// as contained only if it then succeeds. Throws Error if a sandbox cannot be made. It may be cancelled.
Task<rpc::CheckResult> checkContainment(const Facilities& facilities, Lives& lives, HostPath controlSocket,
                                        rpc::CheckRequest request);

} // namespace sandboxd::check
