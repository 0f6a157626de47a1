#pragma once

#include "daemon/git/git_summary.hpp"
#include "daemon/git/helper/refs.hpp"

#include <set>

namespace sandboxd::git {

/// A thing as it was when the run started, as the run left it, and as the host has it now.
template <typename T>
struct Sides {
    T base;
    T run;
    T host;
};

/// The refs that the host gets.
struct MergedRefs {
    Refs refs;
    /// The run's values that went under refs/sandboxd/ instead of in their place.
    std::vector<files::GitRefChange> kept;
    std::vector<std::string> notices;

    /// Puts `id` under refs/sandboxd/OWNER/, and returns the name that it has there.
    std::string keepAside(const std::string& owner, const std::string& name, const std::string& id);
};

/// Takes each ref that only the run changed. `busy` names the HEADs under which the host has begun a merge.
MergedRefs mergeRefs(const Git& git, const Sides<Refs>& sides, const std::set<std::string>& busy,
                     const std::string& owner);

/// Takes each ref that `run` changed, and throws if the host has changed one of them too.
MergedRefs restoreRefs(const Sides<Refs>& sides);

/// The names whose values differ, sorted.
std::set<std::string> differences(const Refs& one, const Refs& other);

/// "HEAD" and each "worktrees/NAME/HEAD".
std::vector<std::string> headsOf(const Refs& refs);

} // namespace sandboxd::git
