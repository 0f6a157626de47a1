#pragma once

#include "common/sys/path.hpp"
#include "daemon/git/git_messages.hpp"
#include "daemon/git/git_snapshot.hpp"

namespace sandboxd::files {

/// The index of a work tree's git directory, with the files that a split one refers to.
GitSnapshot readIndexFiles(const HostPath& gitDirectory);

/// What the index has for those of `paths` that are regular files, not in conflict and not large. Only `objects` itself
/// is read, and none of its alternates. It blocks, runs git confined, and throws Error if that fails.
std::vector<TrackedFile> trackedFiles(const HostPath& stateDirectory, const HostPath& gitDirectory,
                                      const HostPath& objects, const std::vector<std::string>& paths);

} // namespace sandboxd::files
