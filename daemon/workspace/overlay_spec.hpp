#pragma once

#include "common/sys/path.hpp"

#include <string>
#include <vector>

namespace sandboxd::files {

struct OverlaySpec {
    /// The root stands for a place that is not known, or no longer used.
    SandboxPath inside;
    HostPath host;
    /// Relative paths that are masked: no change may touch them.
    std::vector<std::string> hidden;
    /// Relative paths whose changes are flagged, beside those that the host would execute.
    std::vector<std::string> sensitive;
};

} // namespace sandboxd::files
