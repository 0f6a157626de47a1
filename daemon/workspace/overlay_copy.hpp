#pragma once

#include "daemon/tree/node.hpp"
#include "daemon/tree/progress.hpp"

#include <map>
#include <memory>

namespace sandboxd::files {

/// What a copy that stands in for an overlay was made from, and what it was like before the workload had it.
struct CopyBaseline {
    struct Pair {
        Node original;
        /// Nothing for a path whose change is pending.
        std::optional<Node> copy;
    };
    std::map<std::string, Pair, std::less<>> copied;
};

/// Paths that hold the workload's work, each with what the host had there.
using KeptPaths = std::map<std::string, std::optional<Node>, std::less<>>;

/// Makes `destination`, which `earlier` describes, a copy of `host` again, but for the paths in `kept`. Of the relative
/// paths in `hidden` only an empty mount point is made. Repeating it after an interruption finishes the work.
std::shared_ptr<const CopyBaseline> copyForOverlay(const HostPath& host, int destination,
                                                   const std::vector<std::string>& hidden,
                                                   const Progress& progress = Progress::unwatched(),
                                                   const CopyBaseline& earlier = {}, const KeptPaths& kept = {});

void writeBaseline(const HostPath& file, const CopyBaseline& baseline);
std::shared_ptr<const CopyBaseline> readBaseline(const HostPath& file);

} // namespace sandboxd::files
