#pragma once

#include "client/cli/command.hpp"
#include "common/rpc/method.hpp"
#include "common/rpc/service_messages.hpp"

// What `logs` and `service logs` share.
namespace sandboxd::client {

Option followOption();
int showLog(const Arguments& arguments, rpc::Method<rpc::ServiceLogsRequest, rpc::ServiceLog> method,
            const std::string& id);

} // namespace sandboxd::client
