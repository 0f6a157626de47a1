#pragma once

#include "daemon/tree/progress.hpp"

#include <functional>
#include <string>

// Work on all of a tree that nobody else is changing, whatever its depth, size and modes. No link is followed.
namespace sandboxd::files {

/// Removes the entry `name` of `directory`, if there is one. False if `stop` said to leave the rest.
bool removeTree(int directory, const std::string& name, const std::function<bool()>& stop = {});

/// Copies what `from` holds into the empty directory `to`: modes, times, hard links, whiteouts, FIFOs and user
/// attributes too. The modes of `from` stay as they were.
void copyTree(int from, int to, Progress& progress);

} // namespace sandboxd::files
