#pragma once

#include "daemon/sandbox/run.hpp"

namespace sandboxd {

/// One health check. Gives what is wrong, or nothing.
Task<std::optional<std::string>> checkHealth(Loop& loop, Run& run);

/// One HTTP request to the service, bounded in time. Throws Error.
Task<rpc::ServiceCallResult> callService(Loop& loop, Run& run, rpc::ServiceCallRequest request, Clock::duration limit);

} // namespace sandboxd
