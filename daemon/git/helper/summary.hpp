#pragma once

#include "daemon/git/git_messages.hpp"
#include "daemon/git/helper/index.hpp"
#include "daemon/git/helper/objects.hpp"
#include "daemon/git/helper/ref_merge.hpp"

namespace sandboxd::git {

/// Says what a merge does, for review. It looks only at checked objects.
class SummaryWriter {
public:
    SummaryWriter(const Git& git, files::GitMergeReply& reply) : git_(git), reply_(reply) {}

    /// The first reason counts.
    void flag(std::string reason);
    /// `tips` adds to what the refs bring in. `known` is where the host's refs lead.
    void addCommits(const Refs& host, const Refs& merged, Ids tips, const Ids& known);
    void addRefs(const Refs& host, const MergedRefs& merged);
    void addIndex(const Index& host, const Index& merged);
    /// `steps` is as `newCommits` returns it.
    void addPaths(const std::vector<std::string>& steps);

private:
    void addPath(const std::string& path, std::string_view stage);

    const Git& git_;
    files::GitMergeReply& reply_;
    std::set<std::string> paths_;
};

} // namespace sandboxd::git
