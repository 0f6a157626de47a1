#pragma once

#include "client/cli/arguments.hpp"
#include "client/connection/connection.hpp"
#include "common/rpc/run_messages.hpp"

namespace sandboxd::client {

/// As `run` does.
rpc::RunResult runInForeground(Connection& daemon, const rpc::RunRequest& request, const Arguments& arguments);

/// The same, but it keeps stdout free for a report: its output goes to stderr.
rpc::RunResult runAside(Connection& daemon, const rpc::RunRequest& request, const Arguments& arguments);

} // namespace sandboxd::client
