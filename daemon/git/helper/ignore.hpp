#pragma once

#include "daemon/git/git_messages.hpp"
#include "daemon/git/helper/refs.hpp"

namespace sandboxd::git {

/// Asks git in a tree that holds only the directories of the request's paths, and the files of `patterns`.
files::GitIgnoreReply findIgnored(const Git& git, const files::GitIgnoreRequest& request, const GitSnapshot& index,
                                  const GitSnapshot& patterns);

} // namespace sandboxd::git
