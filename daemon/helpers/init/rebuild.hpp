#pragma once

#include <string>

namespace sandboxd::jail {

/// Makes the directory `name` of `parent` one that an overlay can rename, with the same contents, modes and times.
///
/// A twin of hard links is built beside it first, so a failure up to then changes nothing, and at each moment every
/// file is in one of the two. Throws Error.
void rebuildDirectory(int parent, const std::string& name);

} // namespace sandboxd::jail
