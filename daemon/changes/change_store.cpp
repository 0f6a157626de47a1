#include "daemon/changes/change_store.hpp"

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "common/text/text.hpp"
#include "daemon/changes/apply.hpp"
#include "daemon/changes/older_changes.hpp"
#include "daemon/tree/whole_tree.hpp"
#include "daemon/workspace/spare_folder.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <fcntl.h>
#include <fmt/format.h>

// What the store has, and how it comes by a workspace's changes. A folder is made, and removed, under a name that ends
// in `partialSuffix`. It takes or loses its own name in one rename.
namespace sandboxd::files {

ChangeStore::ChangeStore(HostPath stateDirectory, StoreAmounts bounds)
    : stateDirectory_(std::move(stateDirectory)), root_(stateDirectory_ / "changes"), bounds_(bounds) {
    ensureOwnDirectory(root_);
    SpareFolder::sweep(stateDirectory_);
    const std::vector<HostPath> folders(std::filesystem::directory_iterator(root_), {});
    undo_.emplace(stateDirectory_ / "undo", [this](const HostPath& folder) { removeLater(dispose(folder)); });
    for (const HostPath& folder : folders) {
        if (folder.native().ends_with(partialSuffix)) {
            removeLater(folder);
        } else {
            takeStock(folder.filename());
        }
    }
    for (const WorkspaceEntry& entry : registry_.all()) {
        if (!entry.settled) {
            background_.post([this, id = entry.summary.id](const std::stop_token& stop) {
                Progress progress(stop);
                settle(id, progress);
            });
        }
    }
}

void ChangeStore::takeStock(const std::string& id) {
    const StoredWorkspace workspace = stored(id);
    WorkspaceEntry entry{.summary = {.id = id}};
    if (const auto header = workspace.currentHeader()) {
        entry.note(*header);
        const WorkspaceManifest manifest = workspace.folder().readManifest();
        entry.key = manifest.key;
        const auto isFinished = [](const UndoRecord& record) { return record.step() == UndoRecord::Step::Finished; };
        entry.settled = (header->pendingFiles > 0 || manifest.named) && !header->merged &&
                        std::ranges::all_of(undo_->ofWorkspace(entry.key), isFinished);
    } else if (const auto older = readOlderHeader(workspace.folder().path())) {
        entry.note(*older);
    } else if (workspace.folder().isUnused()) {
        removeLater(dispose(root_ / id));
        return;
    } else {
        try {
            entry.note({.workspace = workspace.folder().readManifest()});
        } catch (const Error&) {
            entry.key.clear(); // it can only be discarded
        }
    }
    std::ignore = registry_.add(std::move(entry));
}

void ChangeStore::requireAtRest(const Claim& claim) {
    if (claim.entry.live) {
        throw Error(fmt::format("{} is still running", claim.id()),
                    fmt::format("wait for it, or end it: sandboxctl kill {}", claim.id()));
    }
}

void ChangeStore::finishInterruptedEdits(const std::string& key, const StoredWorkspace* workspace) {
    for (const UndoRecord& record : undo_->ofWorkspace(key)) {
        if (record.step() != UndoRecord::Step::Finished) {
            finishInterrupted(record, workspace, *undo_);
        }
    }
}

PendingSet ChangeStore::load(Claim& claim, Progress& progress, bool forReading) {
    const StoredWorkspace workspace = stored(claim.id());
    progress.begin("reading");
    if (readOlderHeader(workspace.folder().path())) {
        upgradeOlderChanges(workspace.folder().path(), progress);
    }
    finishInterruptedEdits(claim.entry.key, &workspace);
    auto pending = workspace.readCurrent();
    const bool merged = pending && pending->set.header.merged;
    if (merged) {
        conform(workspace, pending->set, progress);
    }
    claim.entry.settled = pending && !merged;
    if (!claim.entry.settled) {
        pending.reset();
        const Fd lock = workspace.folder().lock(progress);
        pending = workspace.scan(Owner::Workload, progress);
        pending->set.header.recorded = !merged;
        try {
            workspace.store(pending->set);
            claim.entry.settled = true;
        } catch (const SystemError&) {
            if (!forReading) {
                throw;
            }
        }
    }
    claim.entry.note(pending->set.header);
    claim.publish();
    return std::move(*pending);
}

PendingSet ChangeStore::scanHandedOut(const Workspace& workspace, Owner owner, Progress& progress) const {
    if (workspace.folder()) {
        return stored(workspace.id()).scan(owner, progress);
    }
    PendingSet pending{.stateDirectory = stateDirectory_, .id = workspace.id(), .owner = owner};
    pending.set.header.workspace = workspace.manifest();
    findChanges(pending, [&](std::size_t number) { return workspace.openLayer(number); }, {}, progress);
    return pending;
}

PendingSet ChangeStore::look(const std::string& id, Progress& progress) {
    std::shared_ptr<Workspace> live;
    {
        Claim claim = registry_.claim(id, progress);
        if (!(live = claim.entry.live)) {
            return load(claim, progress, true);
        }
    }
    return scanHandedOut(*live, Owner::Host, progress);
}

void ChangeStore::settle(const std::string& id, Progress& progress) {
    Claim claim = registry_.claim(id, progress);
    if (claim.entry.live || claim.entry.settled) {
        return;
    }
    if (load(claim, progress, true).set.header.pendingFiles == 0 && !claim.entry.summary.named) {
        removeLater(retire(claim));
    } else if (!claim.entry.summary.named) {
        removeLater(dispose(stored(id).folder().scratch()));
    }
}

void ChangeStore::conform(const StoredWorkspace& workspace, const ChangeSet& set, Progress& progress) {
    const Fd lock = workspace.folder().lock(progress);
    undo_->takeAppliedFiles(workspace.folder(), set);
    workspace.conform(set, progress);
}

std::vector<PendingSummary> ChangeStore::pending() const {
    std::vector<PendingSummary> list;
    for (WorkspaceEntry& entry : registry_.all()) {
        if (entry.summary.named ? entry.summary.files > 0 : !entry.live) {
            list.push_back(std::move(entry.summary));
        }
    }
    std::ranges::stable_sort(list, {}, &PendingSummary::timestamp);
    return list;
}

std::vector<PendingSummary> ChangeStore::list(Progress& progress) {
    for (const WorkspaceEntry& entry : registry_.all()) {
        try {
            if (entry.live && entry.summary.named) {
                const PendingSet found = scanHandedOut(*entry.live, Owner::Host, progress);
                if (Claim claim = registry_.claim(entry.summary.id, progress); claim.entry.live == entry.live) {
                    claim.entry.note(found.set.header);
                }
            } else if (!entry.live && !entry.settled) {
                settle(entry.summary.id, progress);
            }
        } catch (const Error&) {
            continue; // `diff` says why
        }
    }
    return pending();
}

std::uint64_t ChangeStore::pendingFiles(const std::string& id) {
    const auto entry = registry_.find(id);
    if (!entry || (entry->settled && !entry->live)) {
        return entry ? entry->summary.files : 0;
    }
    return look(id, Progress::unwatched()).set.header.pendingFiles;
}

StoreAmounts ChangeStore::usage() const {
    StoreAmounts used;
    for (const PendingSummary& summary : pending()) {
        used.pendingRuns += summary.named ? 0 : 1;
        used.pendingBytes += summary.bytes;
    }
    for (const UndoRecord& record : undo_->all()) {
        ++used.undoApplies;
        used.undoBytes += record.bytes;
    }
    return used;
}

void ChangeStore::requireRoom() const {
    const StoreAmounts used = usage();
    const std::string remedy = "apply or discard some: sandboxctl changes list, or sandboxctl changes discard --all";
    if (used.pendingRuns >= bounds_.pendingRuns) {
        throw Error(fmt::format("the changes of {} runs are pending, which is the limit", used.pendingRuns), remedy);
    }
    if (used.pendingBytes >= bounds_.pendingBytes) {
        throw Error(fmt::format("pending changes take {}, and the limit is {}", humanBytes(used.pendingBytes),
                                humanBytes(bounds_.pendingBytes)),
                    remedy);
    }
}

void ChangeStore::requireNewest(const std::string& newestId) const {
    if (registry_.find(newestId)) {
        return;
    }
    const auto list = pending();
    if (list.empty()) {
        throw Error("no run has pending changes",
                    "only a run that changes files under an overlay leaves some, as with -p dev");
    }
    throw Error(fmt::format("the last run, {}, has no pending changes", newestId),
                "the newest that has some is " + list.back().id);
}

PendingSummary ChangeStore::resolve(const std::string& idOrPrefix) const {
    if (const auto exact = registry_.find(idOrPrefix)) {
        return exact->summary;
    }
    auto entries = registry_.all();
    std::erase_if(entries, [&](const WorkspaceEntry& entry) {
        return entry.summary.named || !entry.summary.id.starts_with(idOrPrefix) ||
               (entry.live && entry.live->manifest().overlays.empty());
    });
    if (idOrPrefix.empty() || entries.empty()) {
        throwNothingPending(idOrPrefix);
    }
    if (entries.size() > 1) {
        throw Error(fmt::format("\"{}\" could be {} or {}", idOrPrefix, entries[0].summary.id, entries[1].summary.id),
                    "give more of the id");
    }
    return entries.front().summary;
}

HostPath ChangeStore::retire(Claim& claim) {
    const StoredWorkspace workspace = stored(claim.id());
    try {
        finishInterruptedEdits(claim.entry.key, &workspace);
        if (const auto pending = undo_->ofWorkspace(claim.entry.key).empty() ? std::nullopt : workspace.readCurrent()) {
            undo_->takeAppliedFiles(workspace.folder(), pending->set);
        }
    } catch (const Error&) {
        claim.entry.settled = false; // what cannot be read or written can still be given up
    }
    HostPath disposed = dispose(workspace.folder().path());
    claim.erase();
    return disposed;
}

HostPath ChangeStore::dispose(const HostPath& folder) const {
    HostPath disposed = root_ / (unguessableWord() + partialSuffix);
    if (::rename(folder.c_str(), disposed.c_str()) < 0) {
        if (errno == ENOSPC || errno == EDQUOT) { // not even room for a name
            removeTree(openFile(folder.parent_path(), O_PATH | O_DIRECTORY).get(), folder.filename());
        } else if (errno != ENOENT) {
            throwErrno("remove", folder.native());
        }
    }
    return disposed;
}

void ChangeStore::removeDisposed(const HostPath& folder, const std::stop_token& stop) {
    if (!removeTree(openFile(root_, O_PATH | O_DIRECTORY).get(), folder.filename(),
                    [&] { return stop.stop_requested(); })) {
        removeLater(folder);
    }
}

void ChangeStore::removeLater(const HostPath& disposed) {
    background_.post([this, name = disposed.filename()](const std::stop_token& stop) {
        int grace = 1000; // a daemon that stops still removes what is small
        removeTree(openFile(root_, O_PATH | O_DIRECTORY).get(), name,
                   [&] { return stop.stop_requested() && --grace < 0; });
    });
}

} // namespace sandboxd::files
