#pragma once

#include "daemon/changes/change.hpp"
#include "daemon/changes/change_store.hpp"

namespace sandboxd::files {

/// Flags the changes that the host would act on unasked, and those that depend on them. They are sorted by path.
void flagChanges(std::vector<Change>& changes, const OverlayOutcome& overlay);

/// Whether a component of `path` is ".git", in any letter case.
bool isInGitDirectory(std::string_view path);

} // namespace sandboxd::files
