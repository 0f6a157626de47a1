#pragma once

#include "client/mcp/served_sandbox.hpp"

namespace sandboxd::client::mcp {

/// Serves the Model Context Protocol on stdin and stdout, until either closes or a signal says to leave.
void serve(ServerOptions options);

} // namespace sandboxd::client::mcp
