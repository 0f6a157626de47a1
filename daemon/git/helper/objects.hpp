#pragma once

#include "daemon/git/git_summary.hpp"
#include "daemon/git/helper/git_command.hpp"

#include <map>
#include <set>

namespace sandboxd::git {

using Ids = std::set<std::string>;

/// The type of each of `ids` that exists.
std::map<std::string, std::string> typesOf(const Git& git, const Ids& ids, Objects objects = Objects::Checked);
Ids existing(const Git& git, const Ids& ids, Objects objects = Objects::Checked);

/// Hashes again what `wanted` needs beyond the history of `known`, and so makes it `Checked`. Throws if any of it is
/// missing or not what its name says. Returns what `git fsck` would hold against it.
std::optional<std::string> importObjects(const Git& git, const Ids& wanted, const Ids& known);

/// Writes what `wanted` needs beyond the history of `known` to a pack and its index in `folder`, if there is any.
void packObjects(const Git& git, const Ids& wanted, const Ids& known, const HostPath& folder,
                 Objects objects = Objects::Checked);

/// Moves the objects that were imported or made to packs in `folder`.
void handOverObjects(const Git& git, const HostPath& folder);

/// False, too, if either is missing or no commit.
bool isAncestor(const Git& git, const std::string& older, const std::string& newer);

/// "COMMIT FIRST-PARENT", or a root commit alone, for each commit that `tips` has and `known` has not. Newest first.
std::vector<std::string> newCommits(const Git& git, const Ids& tips, const Ids& known);

struct TreeChange {
    std::string path;
    /// What the path becomes, as an index has it: "MODE ID 0". Empty for a deletion.
    std::string stage;
    auto operator<=>(const TreeChange&) const = default;
};
/// What each of `steps`, in the form that `newCommits` has, changes.
std::set<TreeChange> changesOf(const Git& git, const std::vector<std::string>& steps);

std::vector<files::GitCommit> describeCommits(const Git& git, const std::vector<std::string>& ids);

} // namespace sandboxd::git
