#pragma once

#include "daemon/changes/change.hpp"
#include "daemon/changes/change_store.hpp"
#include "daemon/tree/notices.hpp"

namespace sandboxd::files {

/// Compares an overlay's outcome with the host. The changes are sorted by path.
std::vector<Change> scanChanges(const OverlayOutcome& overlay, std::chrono::system_clock::time_point started,
                                Notices& notices);

} // namespace sandboxd::files
