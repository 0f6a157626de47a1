#include "daemon/git/helper/merge.hpp"

#include "common/sys/error.hpp"
#include "daemon/git/git_kinds.hpp"
#include "daemon/git/helper/index_merge.hpp"
#include "daemon/git/helper/objects.hpp"
#include "daemon/git/helper/summary.hpp"
#include "daemon/git/helper/worktree.hpp"

#include <algorithm>
#include <fmt/format.h>

namespace sandboxd::git {
namespace {

using files::fileIn;

Ids shallowCommits(const Git& git, const GitSnapshot& snapshot) {
    const std::string text = fileIn(snapshot, "shallow").value_or("");
    Ids ids;
    for (const auto line : records(text)) {
        if (git.isId(line)) {
            ids.emplace(line);
        }
    }
    return ids;
}

class DirectoryMerge {
public:
    DirectoryMerge(const Git& git, const Sides<GitSnapshot>& sides, const GitSnapshot& traces,
                   const files::GitMergeRequest& request, MergeResult& result)
        : git_(git),
          sides_(sides),
          traces_(traces),
          request_(request),
          result_(result),
          summary_(git, result.reply),
          refs_{Refs::parse(git, sides.base), Refs::parse(git, sides.run), Refs::parse(git, sides.host)},
          files_(sides.host) {}

    void run() {
        mergeShallow();
        const auto seen = refsSeenByRun(refs_.run, refs_.host, sides_.host, traces_);
        shareUnwritten(seen);
        findWorktrees();
        ignoreWhatCannotMerge();
        if (worktrees_.empty() && wanted_.empty() && refs_.base.values == refs_.run.values &&
            refs_.base.stashes == refs_.run.stashes && files_ == sides_.host) {
            return;
        }
        const bool makesWorktree = !wanted_.empty();
        importObjectsOfRun();
        advanceBase(seen);
        merged_ = request_.undo ? restoreRefs(refs_) : mergeRefs(git_, refs_, busyHeads(), request_.owner);
        if (!request_.undo) {
            summary_.addCommits(refs_.host, merged_.refs, tips_, known_);
        }
        for (const Worktree& worktree : worktrees_) {
            mergeWorktree(worktree);
        }
        summary_.addRefs(refs_.host, merged_);
        writeRefs(git_, files_, refs_.host, merged_.refs,
                  request_.undo ? "sandboxd: undo" : "sandboxd: apply " + request_.owner, sides_.run);
        listEdits();
        if (files_ != sides_.host || makesWorktree) {
            keepWhatIsReplaced();
            handOverObjects(git_, HostPath(files::gitWorkFolder) / "pack");
        }
    }

private:
    void mergeShallow() {
        const Sides<Ids> cuts{shallowCommits(git_, sides_.base), shallowCommits(git_, sides_.run),
                              shallowCommits(git_, sides_.host)};
        Ids merged = cuts.host;
        deepened_ =
            std::erase_if(merged, [&](const auto& id) { return cuts.base.contains(id) && !cuts.run.contains(id); }) > 0;
        for (const auto& id : cuts.run) {
            if (!cuts.base.contains(id) && merged.insert(id).second) {
                summary_.flag("it makes the history shallow, and git then drops what lies beyond");
            }
        }
        if (!merged.empty()) {
            git_.setFile("shallow", listed(merged));
        }
        if (merged != cuts.host) {
            files_["shallow"] = listed(merged);
            std::erase_if(files_, [](const auto& file) { return file.first == "shallow" && file.second.empty(); });
        }
    }

    /// A ref that the run saw and did not write has the host's value in the run too.
    void shareUnwritten(const std::set<std::string>& seen) {
        for (const auto& name : seen) {
            if (refs_.run[name] == refs_.base[name] && !traces_.contains(name)) {
                refs_.run.set(name, refs_.host[name]);
            }
        }
    }

    /// A move of the host's that the run went on from is no conflict, unless the run dropped a commit of it.
    void advanceBase(const std::set<std::string>& seen) {
        for (const auto& name : seen) {
            const RefValue value = refs_.host[name];
            const RefValue tip = refs_.run.resolve(name);
            if (value != refs_.base[name] && (targetOf(value) || (value && tip && isAncestor(git_, *value, *tip)))) {
                refs_.base.set(name, value);
            }
        }
    }

    void findWorktrees() {
        for (const auto& head : headsOf(refs_.run)) {
            const std::string prefix(files::worktreePrefixOf(head));
            if (prefix.empty() || refs_.base[head]) {
                if (auto worktree = Worktree::ifChanged(git_, prefix, sides_, refs_, request_.undo)) {
                    worktrees_.push_back(std::move(*worktree));
                }
                continue;
            }
            // The files of a new worktree are applied as files, but its objects come from here.
            if (const auto commit = refs_.run.resolve(head)) {
                tips_.insert(*commit);
                wanted_.insert(*commit);
            }
            for (const auto& [path, entry] : Index::read(git_, sides_.run, prefix, Objects::AlsoUnchecked).entries) {
                want(entry);
            }
        }
    }

    void ignoreWhatCannotMerge() {
        const Refs left = refs_.run;
        for (const auto& name : differences(refs_.base, left)) {
            const std::string head = std::string(files::worktreePrefixOf(name)) + "HEAD";
            if (left[name] == brokenRef) {
                result_.reply.summary.notices.push_back(name +
                                                        " is left out: the run wrote something to it that is no ref");
            }
            if (left[name] == brokenRef || (head != "HEAD" && (!refs_.base[head] || !left[head]))) {
                refs_.run.set(name, refs_.base[name]);
            }
        }
    }

    void want(const IndexEntry& entry) {
        const auto blobs = entry.blobs();
        wanted_.insert(blobs.begin(), blobs.end());
    }

    void importObjectsOfRun() {
        Ids commits; // git can work with nothing else in these places
        for (const auto& name : differences(refs_.base, refs_.run)) {
            if (const auto value = refs_.run[name]; isObjectId(value) && value != refs_.host[name]) {
                (name.starts_with("refs/heads/") || name.ends_with("HEAD") ? commits : wanted_).insert(*value);
            }
        }
        for (const auto& stash : refs_.run.stashes) {
            if (!refs_.base.hasStash(stash.id)) {
                commits.insert(stash.id);
            }
        }
        for (const Worktree& worktree : worktrees_) {
            for (const auto& path : differences(worktree.indexes.base, worktree.indexes.run)) {
                if (worktree.indexes.run[path] != worktree.indexes.host[path]) {
                    want(worktree.indexes.run[path]);
                }
            }
            const Ids merging = worktree.commitsBeingMerged(git_);
            tips_.insert(merging.begin(), merging.end());
            commits.insert(merging.begin(), merging.end());
        }
        wanted_.insert(commits.begin(), commits.end());
        const auto hosts = refs_.host.ids();
        known_ = existing(git_, {hosts.begin(), hosts.end()});
        const bool whole = deepened_ && !request_.undo; // the host's own refs then lead to new objects
        if (whole) {
            wanted_.insert(known_.begin(), known_.end());
        }
        try {
            if (const auto fault = importObjects(git_, wanted_, whole ? Ids() : known_)) {
                summary_.flag("git fsck finds fault with it: " + *fault);
            }
        } catch (const Error& error) {
            throw Error(fmt::format("git objects that it needs are missing or damaged: {}", error.what()));
        }
        for (const auto& [id, type] : typesOf(git_, commits)) {
            if (type != "commit") {
                throw Error(fmt::format("a branch, a stash or HEAD names {}, which is a {}", id, type));
            }
        }
    }

    [[nodiscard]] std::set<std::string> busyHeads() const {
        std::set<std::string> busy;
        for (const Worktree& worktree : worktrees_) {
            if (worktree.hostBeganMerge()) {
                busy.insert(worktree.head());
            }
        }
        return busy;
    }

    void mergeWorktree(const Worktree& worktree) {
        const auto& indexes = worktree.indexes;
        const RefValue ending = merged_.refs.resolve(worktree.head());
        MergedIndex merged{indexes.host};
        if (request_.undo) {
            worktree.requireAsApplied(refs_);
            merged.index = restoreIndex(indexes);
        } else if (refs_.host[worktree.head()]) {
            merged = mergeIndexes(git_, indexes, worktree.commits, ending);
        } else { // the host has removed the worktree
            merged.leftOut = indexes.run != indexes.base && indexes.run != Index::ofCommit(git_, worktree.commits.run);
        }
        worktree.mergeUnfinished(files_, ending);
        if (merged.leftOut) {
            keepIndexAside(worktree);
        }
        if (merged.index != indexes.host) {
            summary_.addIndex(indexes.host, merged.index);
            files_[worktree.prefix + "index"] =
                writeIndex(git_, sides_.host, worktree.prefix, indexes.host, merged.index);
            const Index committed = Index::ofCommit(git_, worktree.commits.host);
            for (const auto& path : differences(indexes.host, merged.index)) {
                if (const auto blobs = indexes.host[path].blobs(); blobs != committed[path].blobs()) {
                    replaced_.insert(blobs.begin(), blobs.end());
                }
            }
        }
    }

    void keepIndexAside(const Worktree& worktree) {
        const auto commit =
            commitIndex(git_, worktree.indexes.run, worktree.commits.run, "Staged in " + request_.owner);
        const auto kept = merged_.keepAside(request_.owner, worktree.prefix + "index", commit);
        summary_.addPaths(newCommits(git_, {commit}, known_));
        if (!refs_.host[kept]) {
            merged_.notices.push_back(fmt::format("the run staged files that the host has changed, so its index is "
                                                  "kept as a commit; to merge it: git merge {}",
                                                  kept));
        }
    }

    void listEdits() {
        for (const auto& [path, bytes] : files_) {
            if (const auto old = sides_.host.find(path); old == sides_.host.end() || old->second != bytes) {
                result_.writes[path] = bytes;
            }
        }
        for (const auto& [path, bytes] : sides_.host) {
            if (!files_.contains(path)) {
                result_.reply.removals.push_back(path);
            }
        }
    }

    /// What no ref leads to any more, the host's next `git gc` may drop. An undo needs it.
    void keepWhatIsReplaced() {
        if (!request_.keepReplaced) {
            return;
        }
        const auto list = merged_.refs.ids();
        const Ids remaining = existing(git_, {list.begin(), list.end()});
        std::ranges::set_difference(known_, remaining, std::inserter(replaced_, replaced_.end()));
        packObjects(git_, existing(git_, replaced_), remaining, HostPath(files::gitWorkFolder) / "replaced");
    }

    const Git& git_;
    const Sides<GitSnapshot>& sides_;
    const GitSnapshot& traces_;
    const files::GitMergeRequest& request_;
    MergeResult& result_;
    SummaryWriter summary_;
    Sides<Refs> refs_;
    MergedRefs merged_;
    /// Only those that the run changed.
    std::vector<Worktree> worktrees_;
    /// What the host's files become.
    GitSnapshot files_;
    bool deepened_ = false;
    Ids wanted_;
    /// Commits that come in with no ref that leads to them.
    Ids tips_;
    /// Where the host's refs lead.
    Ids known_;
    Ids replaced_;
};

} // namespace

void mergeDirectory(const Git& git, const Sides<GitSnapshot>& sides, const GitSnapshot& traces,
                    const files::GitMergeRequest& request, MergeResult& result) {
    DirectoryMerge(git, sides, traces, request, result).run();
}

} // namespace sandboxd::git
