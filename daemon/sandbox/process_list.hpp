#pragma once

#include "daemon/sandbox/sandbox.hpp"

namespace sandboxd {

/// The start of each command line but the init's, with secrets blanked. For a sandbox with files on disk.
/// None if it has ended.
Task<std::vector<std::string>> listProcesses(Workers& workers, const Sandbox& sandbox);

} // namespace sandboxd
