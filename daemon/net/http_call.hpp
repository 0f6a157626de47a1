#pragma once

#include "common/rpc/service_messages.hpp"
#include "common/sys/fd.hpp"
#include "daemon/loop/task.hpp"

namespace sandboxd::net {

/// One HTTP request to a hostile server, bounded in size. The caller bounds the time. Throws Error.
Task<rpc::ServiceCallResult> callHttp(Loop& loop, Fd connection, const rpc::ServiceCallRequest& request);

} // namespace sandboxd::net
