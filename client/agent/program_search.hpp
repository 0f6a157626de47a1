#pragma once

#include "common/sys/path.hpp"

#include <optional>
#include <string>

namespace sandboxd::client {

struct ProgramSearch {
    std::optional<HostPath> found;
    /// The first that came earlier on PATH, and that the project could have put there.
    std::optional<HostPath> passedOver;
};

/// Looks on PATH, but takes no relative entry, and nothing that lies in `project` or is reached through it.
ProgramSearch findOutsideProject(const std::string& program, const std::optional<HostPath>& project);

} // namespace sandboxd::client
