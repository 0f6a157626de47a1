#pragma once

#include "daemon/changes/change.hpp"
#include "daemon/tree/progress.hpp"

namespace sandboxd::files {

/// Sets `movedTo` where what a change takes from the `host` turns up in another. They are of one overlay, and have
/// their fingerprints.
void findRenames(std::vector<Change>& changes, int host, const Progress& progress);

} // namespace sandboxd::files
