#pragma once

#include "common/sys/path.hpp"

#include <optional>
#include <string_view>
#include <vector>

namespace sandboxd::files {

/// The repository that a project needs when its `.git` leads out of it, to `gitDirectory`. The project's own files are
/// no proof, so this is empty unless that repository names the project as its worktree or its submodule.
std::optional<HostPath> repositoryThatClaims(const HostPath& project, const HostPath& gitDirectory);

/// What `core.worktree` names in a git directory, as it does in a submodule's.
std::optional<HostPath> configuredWorktree(const HostPath& gitDirectory);

/// Whether an entry at the top of a bare repository is one that git reads. The others are the user's, such as
/// worktrees.
bool isGitsOwnName(std::string_view name);

/// What else than git's own files, and links, lies beside a project that is within its bare repository.
std::vector<HostPath> neighboursWithin(const HostPath& repository, const HostPath& project);

} // namespace sandboxd::files
