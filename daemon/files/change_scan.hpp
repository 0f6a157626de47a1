#pragma once

#include "daemon/files/change.hpp"
#include "daemon/files/change_store.hpp"
#include "daemon/files/notices.hpp"

namespace sandboxd::files {

/// Compares an overlay's outcome with the host. The changes are sorted by path.
std::vector<Change> scanChanges(const OverlayOutcome& overlay, std::chrono::system_clock::time_point started,
                                Notices& notices);

} // namespace sandboxd::files
