#include "daemon/git/helper/summary.hpp"

#include <algorithm>
#include <fmt/format.h>
#include <strings.h>

namespace sandboxd::git {

void SummaryWriter::flag(std::string reason) {
    if (!reply_.summary.flagged) {
        reply_.summary.flagged = std::move(reason);
    }
}

void SummaryWriter::addCommits(const Refs& host, const Refs& merged, Ids tips, const Ids& known) {
    std::vector<std::string> moves; // a branch may go to commits that the host has
    for (const auto& name : differences(host, merged)) {
        const auto from = host.resolve(name);
        if (const auto to = merged.resolve(name)) {
            tips.insert(*to);
            if (name.starts_with("refs/heads/") && from && known.contains(*from)) {
                moves.push_back(*to + " " + *from);
            }
        }
    }
    auto steps = newCommits(git_, tips, known);
    std::vector<std::string> shown;
    for (auto stash = merged.stashes.rbegin(); stash != merged.stashes.rend(); ++stash) {
        if (!host.hasStash(stash->id)) {
            shown.push_back(stash->id);
        }
    }
    const Ids stashes(shown.begin(), shown.end());
    for (const auto& step : steps) {
        shown.push_back(step.substr(0, step.find(' ')));
    }
    reply_.summary.commitCount = shown.size();
    shown.resize(std::min(shown.size(), files::maxListedCommits));
    reply_.summary.commits = describeCommits(git_, shown);

    // A stash's index and untracked files are commits of their own.
    std::ranges::move(newCommits(git_, stashes, known), std::back_inserter(steps));
    std::ranges::move(moves, std::back_inserter(steps));
    addPaths(steps);
}

void SummaryWriter::addRefs(const Refs& host, const MergedRefs& merged) {
    auto& refs = reply_.summary.refs;
    for (const auto& name : differences(host, merged.refs)) {
        const auto kept = std::ranges::find(merged.kept, std::optional(name), &files::GitRefChange::keptAs);
        refs.push_back(kept != merged.kept.end() ? *kept : files::GitRefChange{name, host[name], merged.refs[name]});
        constexpr std::string_view replacing = "refs/replace/";
        const std::string written = targetOf(merged.refs[name]).value_or(name); // by the next commit, if symbolic
        for (const auto& one : {name, written}) {
            if (merged.refs[name] && ::strncasecmp(one.c_str(), replacing.data(), replacing.size()) == 0) {
                flag(fmt::format("it adds {}, which makes git show one object in place of another", one));
            }
        }
    }
    for (const auto& stash : host.stashes) {
        if (!merged.refs.hasStash(stash.id)) {
            refs.push_back({.name = stashRef, .before = stash.id});
        }
    }
    for (const auto& stash : merged.refs.stashes) {
        if (!host.hasStash(stash.id)) {
            refs.push_back({.name = stashRef, .after = stash.id});
        }
    }
    std::ranges::copy(merged.notices, std::back_inserter(reply_.summary.notices));
}

void SummaryWriter::addIndex(const Index& host, const Index& merged) {
    reply_.summary.indexChanged = true;
    for (const auto& path : differences(host, merged)) {
        const IndexEntry& entry = merged[path];
        const bool skips = entry.skipWorktree && !host[path].skipWorktree;
        if (skips || (entry.assumeUnchanged && !host[path].assumeUnchanged)) {
            flag(fmt::format("it marks {} as {}, which hides its changes from git", path,
                             skips ? "skip-worktree" : "assume-unchanged"));
        }
        addPath(path, {});
        for (const auto& stage : entry.stages) {
            addPath(path, stage);
        }
    }
}

void SummaryWriter::addPaths(const std::vector<std::string>& steps) {
    for (const auto& [path, stage] : changesOf(git_, steps)) {
        addPath(path, stage);
    }
}

void SummaryWriter::addPath(const std::string& path, std::string_view stage) {
    if (paths_.insert(path).second) {
        reply_.summary.paths.push_back(path);
    }
    if (stage.starts_with("120000")) {
        reply_.links.push_back(path);
    }
}

} // namespace sandboxd::git
