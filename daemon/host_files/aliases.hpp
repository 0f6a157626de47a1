#pragma once

#include "common/sys/path.hpp"

#include <string_view>
#include <vector>

namespace sandboxd {

/// The other paths at which the canonical `path` shows: a file system may be mounted more than
/// once, as with a bind mount or a btrfs top volume. `mountInfo` is the text of /proc/self/mountinfo.
std::vector<HostPath> aliasesOf(const HostPath& path, std::string_view mountInfo);

} // namespace sandboxd
