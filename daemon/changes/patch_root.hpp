#pragma once

#include "common/sys/path.hpp"

#include <vector>

namespace sandboxd::files {

/// What `git apply` expects of a patch for some directories.
struct PatchRoot {
    /// Names are relative to it.
    HostPath directory;
    /// Whether the repository there names its objects by SHA-256.
    bool sha256 = false;
};

/// The top of the host's work tree that holds them all or, outside any, the deepest directory that does.
PatchRoot patchRootOf(std::vector<HostPath> overlaidDirectories);

} // namespace sandboxd::files
