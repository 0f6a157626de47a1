#pragma once

#include <boost/describe/class.hpp>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace sandboxd::files {

struct GitCommit {
    std::string id;
    std::string subject;
};
BOOST_DESCRIBE_STRUCT(GitCommit, (), (id, subject))

struct GitRefChange {
    /// "refs/heads/main", "HEAD", "worktrees/NAME/HEAD", or "refs/stash" for each stash that comes or goes.
    std::string name;
    /// An object's id, or "ref: NAME". `before` is the host's value now.
    std::optional<std::string> before;
    std::optional<std::string> after;
    /// Where `after` goes instead, since both sides moved the ref.
    std::optional<std::string> keptAs;
};
BOOST_DESCRIBE_STRUCT(GitRefChange, (), (name, before, after, keptAs))

/// What applying a git unit would do to the host as it is now, or what it did. Its text is the workload's.
struct GitSummary {
    /// Newest first, and at most `maxListedCommits` of `commitCount`.
    std::vector<GitCommit> commits;
    std::uint64_t commitCount = 0;
    std::vector<GitRefChange> refs;
    bool indexChanged = false;
    /// There is nothing to apply: the run only looked, or the host has it all.
    bool empty = false;
    std::optional<std::string> flagged;
    /// Why it cannot be applied now. It stays pending.
    std::optional<std::string> conflict;
    /// Printable. They hold the command that merges a ref which was kept aside.
    std::vector<std::string> notices;
    /// Paths of the work tree that its commits, stashes and index change.
    std::vector<std::string> paths;
};
BOOST_DESCRIBE_STRUCT(GitSummary, (),
                      (commits, commitCount, refs, indexChanged, empty, flagged, conflict, notices, paths))

inline constexpr std::size_t maxListedCommits = 1000;

} // namespace sandboxd::files
