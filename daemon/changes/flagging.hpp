#pragma once

#include "daemon/changes/change.hpp"
#include "daemon/git/flagged_names.hpp"
#include "daemon/workspace/overlay_spec.hpp"

namespace sandboxd::files {

/// Flags the changes that the host would act on unasked. A git unit answers for its own.
void flagChanges(std::vector<Change>& changes, const OverlaySpec& overlay);

} // namespace sandboxd::files
