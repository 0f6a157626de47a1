#pragma once

#include "daemon/git/helper/index.hpp"
#include "daemon/git/helper/ref_merge.hpp"

namespace sandboxd::git {

struct MergedIndex {
    Index index;
    /// The run staged a version of a file that the host has committed otherwise. It is not in `index`.
    bool leftOut = false;
};

/// The index for a worktree that ends at the commit `ending`, which is one side's. It is that side's index, with what
/// the other side staged. Throws where both staged one path.
MergedIndex mergeIndexes(const Git& git, const Sides<Index>& indexes, const Sides<RefValue>& commits,
                         const RefValue& ending);

/// Takes each entry that `run` changed, and throws if the host has changed one of them too.
Index restoreIndex(const Sides<Index>& indexes);

} // namespace sandboxd::git
