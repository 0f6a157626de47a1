#pragma once

#include "client/cli/arguments.hpp"
#include "common/rpc/run_messages.hpp"

namespace sandboxd::client {

/// As `plan` does. Returns the exit code.
int reportPlan(const rpc::RunRequest& request, const Arguments& arguments);

} // namespace sandboxd::client
