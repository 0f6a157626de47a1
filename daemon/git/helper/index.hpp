#pragma once

#include "daemon/git/helper/refs.hpp"

namespace sandboxd::git {

/// What an index says of one path, without the stat data that a mere `git status` renews.
struct IndexEntry {
    /// "MODE ID STAGE": one, or several while the path is in conflict. None for a path that is not there.
    std::vector<std::string> stages;
    bool skipWorktree = false;
    bool assumeUnchanged = false;
    bool intentToAdd = false;

    bool operator==(const IndexEntry&) const = default;
    /// Those of its files. A submodule's commit lies elsewhere.
    [[nodiscard]] std::vector<std::string> blobs() const;
};

struct Index {
    std::map<std::string, IndexEntry> entries;

    /// Of the worktree whose files in `snapshot` start with `prefix`.
    static Index read(const Git& git, const GitSnapshot& snapshot, const std::string& prefix, Objects objects);
    /// What a checkout of `commit` would have. Empty for none.
    static Index ofCommit(const Git& git, const RefValue& commit);

    const IndexEntry& operator[](const std::string& path) const;
    void set(const std::string& path, const IndexEntry& entry);
    bool operator==(const Index&) const = default;
};

/// A new folder for `Call::index`, with the index whose files in `snapshot` start with `prefix`.
HostPath placeIndex(const Git& git, const GitSnapshot& snapshot, const std::string& prefix);

/// The paths at which the two differ, sorted.
std::vector<std::string> differences(const Index& one, const Index& other);

/// The index file of `snapshot`, which holds `before`, changed to hold `after`. No byte of a workload's index is
/// copied, so it cannot bring stat data or cached trees that lie.
std::string writeIndex(const Git& git, const GitSnapshot& snapshot, const std::string& prefix, const Index& before,
                       const Index& after);

/// Makes a commit with the files of `index`, and the same one each time.
std::string commitIndex(const Git& git, const Index& index, const RefValue& parent, const std::string& message);

} // namespace sandboxd::git
