#pragma once

#include "common/policy/control.hpp"

#include <boost/describe/class.hpp>
#include <cstdint>

namespace sandboxd {

/// What a live sandbox uses now. Without a cgroup nothing is measured.
struct Usage {
    std::optional<std::uint64_t> memoryBytes;
    std::optional<std::uint64_t> tasks;
    std::optional<std::uint64_t> cpuUsageUsec;
};
BOOST_DESCRIBE_STRUCT(Usage, (), (memoryBytes, tasks, cpuUsageUsec))

struct RunInfo : Usage {
    std::string runId;
    /// "starting", "running" or "ending"
    std::string state;
    std::string policy;
    std::vector<std::string> command;
    std::vector<std::uint16_t> ports;
    std::uint64_t uptimeSeconds = 0;
    std::vector<Control> missingControls;
    /// The named sandbox that it runs in.
    std::optional<std::string> sandbox;
    bool detached = false;
};
BOOST_DESCRIBE_STRUCT(RunInfo, (Usage),
                      (runId, state, policy, command, ports, uptimeSeconds, missingControls, sandbox, detached))

} // namespace sandboxd
