#pragma once

#include "client/mcp/tools.hpp"

namespace sandboxd::client::mcp {

Tool readFileTool();
Tool writeFileTool();
Tool listFilesTool();
Tool diffTool();

} // namespace sandboxd::client::mcp
