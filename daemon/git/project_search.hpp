#pragma once

#include "daemon/git/git_layout.hpp"
#include "daemon/tree/notices.hpp"

#include <cstdint>

namespace sandboxd::files {

struct ProjectFindings {
    /// Those that the layout does not guard.
    Notices repositories;
    Notices flagged;
    /// The `.git` directory of each repository that the layout does not guard, changed or not.
    std::vector<HostPath> unguarded;
};

/// Reports the repositories and the flagged files in a project that were made or changed at or after `since` (a ctime,
/// in nanoseconds). It is bounded, and says so when it could not look everywhere.
void searchProject(const HostPath& project, const GitLayout& layout, std::int64_t since, ProjectFindings& findings);

} // namespace sandboxd::files
