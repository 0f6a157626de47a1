#pragma once

#include "daemon/plan/plan_builder.hpp"

namespace sandboxd {

/// What `git commit` needs in a project that can be written: who the user is, and that hidden files are not to be
/// added. The rest of the user's own config stays out, since it may hold tokens.
void planGitSettings(PlanBuilder& builder, const HostPath& project);

} // namespace sandboxd
