#pragma once

#include "common/sys/path.hpp"

#include <optional>

namespace sandboxd::files {

/// The repository that a project needs when its `.git` leads out of it, to `gitDirectory`. The project's own files are
/// no proof, so this is empty unless that repository names the project as its worktree or its submodule.
std::optional<HostPath> repositoryThatClaims(const HostPath& project, const HostPath& gitDirectory);

/// What `core.worktree` names in a git directory, as it does in a submodule's.
std::optional<HostPath> configuredWorktree(const HostPath& gitDirectory);

} // namespace sandboxd::files
