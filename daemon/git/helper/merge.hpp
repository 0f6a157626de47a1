#pragma once

#include "daemon/git/git_messages.hpp"
#include "daemon/git/helper/ref_merge.hpp"

namespace sandboxd::git {

struct MergeResult {
    files::GitMergeReply reply;
    GitSnapshot writes;
};

/// Works out what the host's git directory becomes, and leaves the packs for that in the work folder. Throws what
/// stands in the way, having filled in as much of the summary as is known.
void mergeDirectory(const Git& git, const Sides<GitSnapshot>& sides, const GitSnapshot& traces,
                    const files::GitMergeRequest& request, MergeResult& result);

} // namespace sandboxd::git
