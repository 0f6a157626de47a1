#pragma once

#include "daemon/tree/node.hpp"

#include <map>
#include <memory>

namespace sandboxd::files {

struct CopyBaseline {
    struct Pair {
        Node original;
        Node copy;
    };
    std::map<std::string, Pair, std::less<>> copied;
};

/// Stands in for an overlay: copies `host` into `destination`, but for the relative paths in `hidden`, of which only
/// an empty mount point is made.
std::shared_ptr<const CopyBaseline> copyForOverlay(const HostPath& host, int destination,
                                                   const std::vector<std::string>& hidden);

} // namespace sandboxd::files
