#pragma once

#include "daemon/changes/change.hpp"
#include "daemon/changes/change_store.hpp"
#include "daemon/git/flagged_names.hpp"

namespace sandboxd::files {

/// Flags the changes that the host would act on unasked, and those that depend on them. They are sorted by path.
void flagChanges(std::vector<Change>& changes, const OverlayOutcome& overlay);

} // namespace sandboxd::files
