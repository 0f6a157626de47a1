#pragma once

#include "client/cli/arguments.hpp"
#include "client/connection/connection.hpp"
#include "common/rpc/run_messages.hpp"

namespace sandboxd::client {

/// Runs a command in the foreground, as `run` does, but keeps stdout free for a report: its output goes to stderr.
rpc::RunResult runAside(Connection& daemon, const rpc::RunRequest& request, const Arguments& arguments);

} // namespace sandboxd::client
