#pragma once

#include "common/sys/path.hpp"
#include "daemon/git/git_snapshot.hpp"

#include <functional>

namespace sandboxd::files {

/// What to do to a git directory, by paths in it.
struct GitEdits {
    GitSnapshot writes;
    std::vector<std::string> removals;
    /// A folder with a pack and its index to add, if there are objects.
    std::optional<HostPath> packs;
};

/// Makes all of the edits or none, under git's own locks, and syncs them. `confirm` is called once the locks are held.
/// If that returns false or anything throws before the first file is replaced, the directory is as it was. From then on
/// a note in the state directory lets `resumeGitTransactions` do the rest.
bool editGitDirectory(const HostPath& stateDirectory, const HostPath& directory, const GitEdits& edits,
                      const std::function<bool()>& confirm);

/// Returns lines for the log.
std::vector<std::string> resumeGitTransactions(const HostPath& stateDirectory);

} // namespace sandboxd::files
