#pragma once

#include "daemon/plan/host.hpp"

namespace sandboxd {

struct DoctorResult {
    /// Whether the default runtime works, so that anything can run.
    bool ok = false;
    std::vector<Finding> runtimes;
    std::vector<Finding> controls;
    /// Lingering, Landlock, running as root and the like.
    std::vector<Finding> host;
};
BOOST_DESCRIBE_STRUCT(DoctorResult, (), (ok, runtimes, controls, host))

/// Each runtime and control on this host. The controls' fates are the planner's own, for a policy that asks for all.
/// Blocks.
DoctorResult examineHost(const HostAbilities& abilities, const OwnPaths& own);

} // namespace sandboxd
