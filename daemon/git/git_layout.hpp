#pragma once

#include "common/sys/path.hpp"

#include <string>
#include <vector>

namespace sandboxd::files {

/// What a project's git repository needs in a sandbox. All paths are canonical and, unless said otherwise, exist.
struct GitLayout {
    /// Git directories outside the project, as a worktree or a submodule has. They are mounted as the project is.
    std::vector<HostPath> outside;
    /// Hooks, config and whatever points to them: mounted read-only in a writable project. The planner keeps their
    /// parents from being renamed.
    std::vector<HostPath> readOnly;
    std::vector<std::string> notices;

    // What no mount can hold, and is left to the audit:
    /// Paths that git would obey, if they existed.
    std::vector<HostPath> absent;
    /// Symbolic links on the way to what git obeys.
    std::vector<HostPath> links;
    /// Where git keeps the directories of submodules and worktrees. These need not exist.
    std::vector<HostPath> gitDirectoryParents;
    /// The git directories that all of this guards.
    std::vector<HostPath> guarded;
};

/// Reads the layout from the files, and never runs git. A hostile `.git` file brings in no other repository.
GitLayout findGitLayout(const HostPath& project);

/// What the configuration of `project` makes git run or obey within it, under whatever name. The paths are relative.
std::vector<std::string> pathsObeyedByGit(const HostPath& project);

} // namespace sandboxd::files
