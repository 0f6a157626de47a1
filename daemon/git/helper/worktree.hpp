#pragma once

#include "daemon/git/helper/index.hpp"
#include "daemon/git/helper/objects.hpp"
#include "daemon/git/helper/ref_merge.hpp"

namespace sandboxd::git {

/// What one worktree has checked out and staged, on each side.
struct Worktree {
    /// "" or "worktrees/NAME/".
    std::string prefix;
    Sides<RefValue> commits;
    Sides<Index> indexes;
    /// The files of a merge, cherry-pick or revert that waits for its commit.
    Sides<GitSnapshot> unfinished;

    /// Nothing if the run left it as it found it.
    static std::optional<Worktree> ifChanged(const Git& git, const std::string& prefix, const Sides<GitSnapshot>& sides,
                                             const Sides<Refs>& refs, bool undo);

    [[nodiscard]] std::string head() const { return prefix + "HEAD"; }
    [[nodiscard]] bool hostBeganMerge() const;
    /// What the run's unfinished merge would bring in.
    [[nodiscard]] Ids commitsBeingMerged(const Git& git) const;

    /// Takes the run's unfinished merge, or its end, into `files`. Throws if that does not fit the commit `ending`.
    void mergeUnfinished(GitSnapshot& files, const RefValue& ending) const;
    /// For an undo. Throws if the host has checked out something else since.
    void requireAsApplied(const Sides<Refs>& refs) const;
};

} // namespace sandboxd::git
