#pragma once

#include "common/sys/path.hpp"

#include <boost/describe/class.hpp>
#include <cstdint>
#include <vector>

namespace sandboxd::rpc {

/// What one run left in its overlays, neither applied nor discarded yet.
struct PendingChanges {
    std::string runId;
    std::string timestamp;
    std::vector<HostPath> directories;
    std::uint64_t files = 0;
};
BOOST_DESCRIBE_STRUCT(PendingChanges, (), (runId, timestamp, directories, files))

} // namespace sandboxd::rpc
