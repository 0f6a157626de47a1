#pragma once

#include "daemon/plan/draft.hpp"

namespace sandboxd {

/// What `git commit` needs in a project that can be written: who the user is, and that hidden files are not to be
/// added. The rest of the user's own config stays out, since it may hold tokens.
void planGitSettings(Draft& draft, const HostPath& project);

} // namespace sandboxd
