#pragma once

#include "common/sys/path.hpp"

#include <string>
#include <vector>

namespace sandboxd {

struct MountEntry {
    HostPath path;
    std::string type;
    std::string options;
    bool operator==(const MountEntry&) const = default;
};

/// The mounts that a process sees. `process` is its directory in /proc.
std::vector<MountEntry> mountsSeenBy(const HostPath& process);

} // namespace sandboxd
