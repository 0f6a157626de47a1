#pragma once

#include "daemon/git/git_messages.hpp"
#include "daemon/git/helper/index.hpp"

namespace sandboxd::git {

files::GitTrackedReply findTracked(const Git& git, const files::GitTrackedRequest& request, const GitSnapshot& index);

} // namespace sandboxd::git
