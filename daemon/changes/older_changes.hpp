#pragma once

#include "daemon/changes/change_set.hpp"

// Version 1 of the format had no workspace: beside its index lay the contents of each changed file, as OVERLAY-INODE.
namespace sandboxd::files {

/// Nothing unless `folder` is of version 1.
std::optional<ChangeHeader> readOlderHeader(const HostPath& folder);

/// Makes a workspace of a folder of version 1. Repeating it after an interruption finishes the work.
void upgradeOlderChanges(const HostPath& folder, Progress& progress);

} // namespace sandboxd::files
