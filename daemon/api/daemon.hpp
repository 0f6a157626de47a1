#pragma once

#include "common/sys/fd.hpp"
#include "common/sys/path.hpp"

#include <cstdint>
#include <optional>
#include <vector>

namespace sandboxd {

struct DaemonOptions {
    std::optional<HostPath> socket;
    HostPath stateDirectory;
    std::vector<HostPath> policyDirectories;
    std::optional<std::uint64_t> maxRecords;
    std::size_t poolSize = 8;
    std::optional<unsigned> idleSeconds;
    /// Gets one byte, and is closed, once the daemon listens.
    Fd ready;
};

/// Serves until a signal or idleness ends it, and then stops everything in order.
void runDaemon(DaemonOptions options);

} // namespace sandboxd
