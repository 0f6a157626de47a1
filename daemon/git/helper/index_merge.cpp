#include "daemon/git/helper/index_merge.hpp"

#include "common/sys/error.hpp"
#include "daemon/git/helper/objects.hpp"

#include <algorithm>
#include <fmt/format.h>

namespace sandboxd::git {
namespace {

/// One side's index, beside the commit that it has checked out.
class Checkout {
public:
    Checkout(const Git& git, const Index& index, const RefValue& commit, bool moved)
        : index_(index), committed_(Index::ofCommit(git, commit)), moved_(moved) {}

    [[nodiscard]] bool isStaged(const std::string& path) const {
        return index_[path].stages != committed_[path].stages;
    }

    /// Whether it changed the entry by itself, and not by a commit or a checkout.
    [[nodiscard]] bool edited(const std::string& path, const Index& base) const {
        return index_[path] != base[path] && (!moved_ || isStaged(path) || index_[path].stages == base[path].stages);
    }

private:
    const Index& index_;
    Index committed_;
    bool moved_;
};

/// What one side has committed since the base.
class Committed {
public:
    Committed(const Git& git, const RefValue& base, const RefValue& tip) {
        if (tip && tip != base) {
            changes_ = changesOf(git, newCommits(git, {*tip}, existing(git, base ? Ids{*base} : Ids{})));
        }
    }

    [[nodiscard]] bool has(const std::string& path, const IndexEntry& entry) const {
        return entry.stages.size() < 2 && changes_.contains({path, entry.stages.empty() ? "" : entry.stages.front()});
    }

private:
    std::set<TreeChange> changes_;
};

/// Those of `paths` whose contents the run wrote. The host has any other already.
std::vector<std::string> writtenByRun(const Git& git, const Index& run, std::vector<std::string> paths) {
    Ids blobs;
    for (const auto& path : paths) {
        const auto ids = run[path].blobs();
        blobs.insert(ids.begin(), ids.end());
    }
    const Ids written = existing(git, blobs, Objects::OnlyUnchecked);
    std::erase_if(paths, [&](const auto& path) {
        return std::ranges::none_of(run[path].blobs(), [&](const auto& id) { return written.contains(id); });
    });
    return paths;
}

} // namespace

MergedIndex mergeIndexes(const Git& git, const Sides<Index>& indexes, const Sides<RefValue>& commits,
                         const RefValue& ending) {
    const Index& base = indexes.base;
    if (indexes.host == base && commits.host == commits.base && ending == commits.run) {
        return {indexes.run};
    }
    const bool runLeads = ending != commits.host;
    const Checkout host(git, indexes.host, commits.host, commits.host != commits.base);
    const Checkout run(git, indexes.run, commits.run, commits.run != commits.base);
    // The run's index starts as a copy of the host's at some moment. What either side then committed of it is not
    // staged.
    const Committed byHost(git, commits.base, commits.host);
    const Committed byRun(git, commits.base, runLeads ? commits.run : RefValue());

    MergedIndex merged{runLeads ? indexes.run : indexes.host};
    std::vector<std::string> contested;
    for (const auto& path : differences(indexes.host, indexes.run)) {
        const IndexEntry& ours = indexes.host[path];
        const IndexEntry& theirs = indexes.run[path];
        const bool runEdited = run.edited(path, base) && !byHost.has(path, theirs);
        const bool hostEdited = host.edited(path, base) && !byRun.has(path, ours);
        if (runLeads && hostEdited && (theirs == base[path] || host.isStaged(path))) {
            merged.index.set(path, ours);
        } else if (!runLeads && runEdited && ours == base[path]) {
            merged.index.set(path, theirs);
        }
        if (runEdited && run.isStaged(path) && merged.index[path] != theirs) {
            contested.push_back(path);
        }
    }
    for (const auto& path : writtenByRun(git, indexes.run, contested)) {
        if (host.isStaged(path)) {
            throw Error(fmt::format("both sides staged {}", path), "commit or unstage yours, and apply again");
        }
        merged.leftOut = true;
    }
    return merged;
}

Index restoreIndex(const Sides<Index>& indexes) {
    const auto& [applied, wanted, host] = indexes;
    Index restored = host;
    for (const auto& path : differences(applied, wanted)) {
        if (host[path] != applied[path] && host[path] != wanted[path]) {
            throw Error(path + " was staged since the apply", "unstage it, or keep what was applied");
        }
        restored.set(path, wanted[path]);
    }
    return restored;
}

} // namespace sandboxd::git
