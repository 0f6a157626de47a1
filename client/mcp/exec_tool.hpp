#pragma once

#include "client/mcp/tools.hpp"

namespace sandboxd::client::mcp {

Tool execTool();

} // namespace sandboxd::client::mcp
