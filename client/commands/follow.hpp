#pragma once

#include "client/cli/arguments.hpp"
#include "client/connection/connection.hpp"
#include "common/rpc/run_messages.hpp"

#include <functional>

// Starting a command and standing in for it until it ends: its streams, signals, record and exit code.
namespace sandboxd::client {

/// Unless --quiet.
void sayNotices(const std::vector<std::string>& notices, const Arguments& arguments);

/// Calls `run`, `exec` or `attach`, and stands in for the command. `afterEnd` is not called if the user detached.
rpc::RunResult follow(Connection& daemon, std::string_view method, const Json& params, const Arguments& arguments,
                      const std::function<void()>& afterEnd = {});

/// As -d does. Returns the exit code.
int startDetached(Connection& daemon, std::string_view method, const Json& params, const Arguments& arguments);

/// As `run` does.
rpc::RunResult runInForeground(Connection& daemon, const rpc::RunRequest& request, const Arguments& arguments);

/// The same, but it keeps stdout free for a report: its output goes to stderr.
rpc::RunResult runAside(Connection& daemon, const rpc::RunRequest& request, const Arguments& arguments);

} // namespace sandboxd::client
