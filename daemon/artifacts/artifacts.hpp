#pragma once

#include "common/evidence/record.hpp"
#include "common/sys/path.hpp"

// Like all in this folder, these calls block, and take the trees that they read as hostile.
namespace sandboxd::files {

struct Artifacts {
    std::vector<evidence::Artifact> listed;
    /// Copied, but past the limit of the list.
    std::uint64_t omitted = 0;
    /// What was skipped and why, in a bounded number of lines.
    std::vector<std::string> notices;
    /// A regular file could not be copied.
    bool incomplete = false;
};

/// Hashes the regular files below `source` and, unless `destination` is -1, copies them there.
/// `budgetBytes` is how much the workload could store; it bounds the work that sparse files and hard links cause.
Artifacts collectArtifacts(int source, int destination, std::uint64_t budgetBytes);

/// One digest of a manifest's directory: names, kinds, link targets and contents. Throws past its limits.
std::string hashTree(const HostPath& directory);

} // namespace sandboxd::files
