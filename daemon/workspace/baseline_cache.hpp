#pragma once

#include "daemon/git/git_baseline.hpp"

namespace sandboxd::files {

/// Does what `baseline.save(folder)` does. A large index takes longer to copy than a sandbox takes to start, so the
/// newest few copies are kept in `stateDirectory`, and one of the same baseline is linked instead. It blocks.
void saveThroughCache(const GitBaseline& baseline, const HostPath& folder, const HostPath& stateDirectory);

} // namespace sandboxd::files
