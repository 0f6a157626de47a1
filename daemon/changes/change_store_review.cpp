#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "common/text/text.hpp"
#include "daemon/changes/apply.hpp"
#include "daemon/changes/change_store.hpp"
#include "daemon/changes/diff.hpp"
#include "daemon/changes/host_writer.hpp"
#include "daemon/changes/undo.hpp"
#include "daemon/tree/syncer.hpp"

#include <algorithm>
#include <cstdio>
#include <fmt/format.h>

// How the store shows, applies, discards and undoes changes.
namespace sandboxd::files {
namespace {

/// Runs `edit`, and `tidy` if that fails.
void editOrTidy(const std::function<void()>& edit, const std::function<void()>& tidy) {
    try {
        edit();
    } catch (const std::exception& error) {
        const auto failure = std::current_exception();
        try {
            tidy();
        } catch (const Error&) { // the next call about this workspace tries again
            if (!isFullDisk(error)) {
                std::rethrow_exception(failure);
            }
        }
        if (isFullDisk(error)) {
            throw Error(fmt::format("the disk is full: {}", error.what()), "nothing is lost; make room, and try again");
        }
        throw;
    }
}

} // namespace

DiffResult ChangeStore::diff(const DiffRequest& request, Progress& progress) {
    return diffChanges(look(resolve(request.id).id, progress), request, progress);
}

EditResult ChangeStore::apply(const ApplyRequest& request, Progress& progress) {
    Claim claim = registry_.claim(resolve(request.id).id, progress);
    requireAtRest(claim);
    const StoredWorkspace workspace = stored(claim.id());
    EditResult result;
    editOrTidy(
        [&] {
            PendingSet pending = load(claim, progress);
            claim.entry.settled = false;
            result = applyChanges(workspace, pending, *undo_, request, progress);
            claim.entry.note(pending.set.header);
            claim.entry.settled = true;
        },
        [&] { finishInterruptedEdits(claim.entry.key, &workspace); });
    shelveIfDone(claim);
    undo_->prune(bounds_.undoApplies, bounds_.undoBytes);
    return result;
}

void ChangeStore::shelveIfDone(Claim& claim) {
    if (claim.entry.summary.files > 0 || claim.entry.summary.named) {
        return;
    }
    const auto records = undo_->ofWorkspace(claim.entry.key);
    if (!records.empty() &&
        ::rename((root_ / claim.id()).c_str(), (records.back().folder / "workspace").c_str()) == 0) {
        claim.erase();
    } else {
        removeLater(retire(claim));
    }
}

EditResult ChangeStore::discard(const std::string& id, const std::vector<HostPath>& paths, Progress& progress) {
    Claim claim = registry_.claim(resolve(id).id, progress);
    requireAtRest(claim);
    const StoredWorkspace workspace = stored(claim.id());
    const bool named = claim.entry.summary.named;
    EditResult result{.id = claim.id(), .done = claim.entry.summary.files};
    std::optional<PendingSet> pending;
    try {
        if (!paths.empty() || named) {
            pending = load(claim, progress, paths.empty());
        }
    } catch (const Error&) {
        if (!paths.empty()) {
            throw;
        }
    }
    if (pending) {
        EditPlan plan(pending->set, Dependencies::Purpose::Discard);
        plan.select(paths, claim.id());
        const std::uint64_t before = pending->set.header.pendingFiles;
        for (std::size_t position = 0; position < plan.size(); ++position) {
            if (plan[position].status == Edit::Status::Wanted) {
                pending->set.changes[position].state = ChangeState::Dropped;
            }
        }
        pending->set.tally();
        result.remaining = pending->set.header.pendingFiles;
        result.done = before - result.remaining;
    }
    if (result.remaining > 0) {
        workspace.store(pending->set);
        claim.entry.note(pending->set.header);
        conform(workspace, pending->set, progress);
    } else if (named) { // the files go first, since that needs no room on the disk
        const Fd lock = workspace.folder().lock(progress);
        if (pending) {
            undo_->takeAppliedFiles(workspace.folder(), pending->set);
        }
        claim.entry.note({.workspace = workspace.folder().readManifest()});
        claim.entry.settled = false;
        std::filesystem::remove(workspace.folder().path() / "index");
        removeDisposed(dispose(workspace.folder().overlays()), progress.stop());
    } else {
        removeDisposed(retire(claim), progress.stop());
    }
    return result;
}

std::vector<UndoRecord> ChangeStore::recordsToUndo(const std::string& id) const {
    const std::vector<UndoRecord> all = undo_->all();
    const auto entry = registry_.find(id);
    const auto newestWhere = [&](const auto& holds) {
        const auto found = std::find_if(all.rbegin(), all.rend(), holds);
        return found == all.rend() ? nullptr : &*found;
    };
    const UndoRecord* newest = newestWhere([&](const UndoRecord& record) {
        return id == "last" || (entry ? record.key == entry->key : record.owner == id);
    });
    if (newest == nullptr && !entry && !id.empty()) {
        const auto starts = [&](const UndoRecord& record) { return !record.named && record.owner.starts_with(id); };
        newest = newestWhere(starts);
        if (const auto* other =
                newestWhere([&](const auto& record) { return starts(record) && record.key != newest->key; })) {
            throw Error(fmt::format("\"{}\" could be {} or {}", id, other->owner, newest->owner),
                        "give more of the id");
        }
    }
    if (newest == nullptr) {
        throw Error(
            id == "last" ? "there is no apply to undo"
                         : fmt::format("there is no apply of \"{}\" to undo", printable(id)),
            fmt::format("the last {} can be undone, within {}", bounds_.undoApplies, humanBytes(bounds_.undoBytes)));
    }
    if (id == "last" || newest->named) {
        return {*newest};
    }
    auto records = undo_->ofWorkspace(newest->key);
    std::ranges::reverse(records);
    return records;
}

std::optional<std::string> ChangeStore::sandboxToUndo(const std::string& id) const {
    const UndoRecord record = recordsToUndo(id).at(0);
    const auto entry = registry_.find(record.owner);
    return record.named && entry && entry->key == record.key ? std::optional(record.owner) : std::nullopt;
}

std::string ChangeStore::workspaceFor(const UndoRecord& record) {
    for (const WorkspaceEntry& entry : registry_.all()) {
        if (entry.key == record.key) {
            return entry.summary.id;
        }
    }
    // A sandbox that was removed does not come back: its changes do, as a run's.
    const std::string id = record.named ? "undone-" + record.key.substr(0, 8) : record.owner;
    Claim claim = registry_.add({.summary = {.id = id}, .key = record.key});
    const auto isMovedBack = [&](const UndoRecord& one) {
        return ::rename((one.folder / "workspace").c_str(), (root_ / id).c_str()) == 0;
    };
    try {
        if (std::ranges::none_of(undo_->ofWorkspace(record.key), isMovedBack)) {
            WorkspaceManifest manifest = readIndexHeader(record.folder).workspace;
            manifest.named = false;
            ensureOwnDirectory(root_ / id);
            stored(id).folder().writeManifest(manifest);
        }
        syncDirectory(root_);
    } catch (const Error&) {
        claim.erase();
        throw;
    }
    return id;
}

EditResult ChangeStore::undo(const std::string& id, Progress& progress) {
    const std::vector<UndoRecord> records = recordsToUndo(id);
    const auto held = undo_->hold(records.at(0).key);
    Claim claim = registry_.claim(workspaceFor(records.front()), progress);
    requireAtRest(claim);
    const StoredWorkspace workspace = stored(claim.id());
    EditResult result{.id = claim.id()};
    editOrTidy(
        [&] {
            for (const UndoRecord& record : records) {
                load(claim, progress);
                claim.entry.settled = false;
                if (std::filesystem::exists(record.folder)) { // tidying up may have found that it applied nothing
                    undoApply(record, workspace, stateDirectory_, *undo_, result, progress);
                }
            }
            result.remaining = load(claim, Progress::unwatched()).set.header.pendingFiles;
        },
        [&] { finishInterruptedEdits(claim.entry.key, &workspace); });
    shelveIfDone(claim);
    return result;
}

} // namespace sandboxd::files
