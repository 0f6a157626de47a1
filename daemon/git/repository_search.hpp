#pragma once

#include "daemon/git/git_guard.hpp"
#include "daemon/tree/notices.hpp"

#include <cstdint>

namespace sandboxd::files {

/// Reports each repository in the project that the layout does not guard, and that was made or changed at or after
/// `since` (a ctime, in nanoseconds). It is bounded, and says so when it could not look everywhere.
void reportUnguardedRepositories(const HostPath& project, const GitLayout& layout, std::int64_t since,
                                 Notices& notices);

} // namespace sandboxd::files
