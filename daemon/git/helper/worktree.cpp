#include "daemon/git/helper/worktree.hpp"

#include "common/sys/error.hpp"
#include "daemon/git/git_kinds.hpp"

#include <algorithm>
#include <fmt/format.h>

namespace sandboxd::git {
namespace {

GitSnapshot filesOfKind(const GitSnapshot& snapshot, const std::string& prefix, files::GitFileKind kind) {
    GitSnapshot found;
    for (const auto& file : snapshot) {
        if (files::worktreePrefixOf(file.first) == prefix && files::gitFileKind(file.first) == kind) {
            found.insert(file);
        }
    }
    return found;
}

bool namesCommits(const GitSnapshot::value_type& file) {
    return file.first.ends_with("_HEAD") || file.first.ends_with("_AUTOSTASH");
}

} // namespace

std::optional<Worktree> Worktree::ifChanged(const Git& git, const std::string& prefix, const Sides<GitSnapshot>& sides,
                                            const Sides<Refs>& refs, bool undo) {
    using enum files::GitFileKind;
    const std::string head = prefix + "HEAD";
    Worktree worktree{.prefix = prefix,
                      .commits = {refs.base.resolve(head), refs.run.resolve(head), refs.host.resolve(head)},
                      .unfinished = {filesOfKind(sides.base, prefix, Unfinished),
                                     filesOfKind(sides.run, prefix, Unfinished),
                                     filesOfKind(sides.host, prefix, Unfinished)}};
    const bool sameOtherwise = refs.base[head] == refs.run[head] && worktree.commits.base == worktree.commits.run &&
                               worktree.unfinished.base == worktree.unfinished.run;
    const std::string file = prefix + "index";
    const bool sameFile = files::fileIn(sides.base, file) == files::fileIn(sides.run, file);
    if (sameOtherwise && sameFile) {
        return std::nullopt;
    }
    auto& [base, run, host] = worktree.indexes;
    if (sameFile) { // the host's stays, wherever HEAD goes
        base = run = host = git::Index::read(git, sides.host, prefix, Objects::Checked);
        return worktree;
    }
    const bool baseUnknown = !undo && !sides.base.contains(file) && sides.host.contains(file);
    base = baseUnknown ? git::Index::ofCommit(git, worktree.commits.base)
                       : git::Index::read(git, sides.base, prefix, Objects::Checked);
    try {
        run = git::Index::read(git, sides.run, prefix, Objects::AlsoUnchecked);
    } catch (const Error& error) {
        throw Error(fmt::format("the run left {} damaged: {}", file, error.what()));
    }
    if (sameOtherwise && run == base) {
        return std::nullopt;
    }
    host = git::Index::read(git, sides.host, prefix, Objects::Checked);
    return worktree;
}

bool Worktree::hostBeganMerge() const {
    return unfinished.host != unfinished.base && unfinished.host != unfinished.run &&
           std::ranges::any_of(unfinished.host, namesCommits);
}

Ids Worktree::commitsBeingMerged(const Git& git) const {
    Ids ids;
    for (const auto& file : unfinished.run) {
        if (!namesCommits(file) || file.second == files::fileIn(unfinished.base, file.first)) {
            continue;
        }
        for (const auto line : records(file.second)) {
            if (!git.isId(line)) {
                throw Error(fmt::format("the run left {} damaged", file.first));
            }
            ids.emplace(line);
        }
    }
    return ids;
}

void Worktree::mergeUnfinished(GitSnapshot& files, const RefValue& ending) const {
    if (unfinished.run == unfinished.base || unfinished.run == unfinished.host) {
        return;
    }
    if (ending != commits.run || hostBeganMerge() || !files.contains(head())) {
        if (std::ranges::any_of(unfinished.run, namesCommits)) {
            throw Error("it has an unfinished merge, cherry-pick or revert, and the host has moved on from its commit",
                        "go back to that commit, and try again");
        }
        return;
    }
    for (const auto& file : unfinished.host) {
        files.erase(file.first);
    }
    files.insert(unfinished.run.begin(), unfinished.run.end());
}

void Worktree::requireAsApplied(const Sides<Refs>& refs) const {
    const auto isAs = [&](const Refs& side) {
        return refs.host[head()] == side[head()] && commits.host == side.resolve(head());
    };
    if ((!isAs(refs.base) && !isAs(refs.run)) || hostBeganMerge()) {
        throw Error(head() + " was moved since the apply, or a merge was begun", "go back, or keep what was applied");
    }
}

} // namespace sandboxd::git
