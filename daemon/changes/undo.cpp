#include "daemon/changes/undo.hpp"

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "daemon/changes/diff.hpp"
#include "daemon/changes/host_edit.hpp"
#include "daemon/changes/layer_edit.hpp"
#include "daemon/tree/contents.hpp"

#include <algorithm>
#include <cstdio>
#include <fcntl.h>
#include <unistd.h>

namespace sandboxd::files {
namespace {

class Undo {
public:
    Undo(const UndoRecord& record, const StoredWorkspace& workspace, PendingSet& pending, Progress& progress)
        : record_(record),
          workspace_(workspace),
          pending_(pending),
          progress_(progress),
          noted_(readIndex(record.folder)),
          plan_(noted_, Dependencies::Purpose::Undo) {}

    /// False if some of the apply is still in effect.
    bool run(EditResult& result) {
        plan_.select({}, pending_.id);
        plan_.assess({}, progress_);
        record_.setStep(UndoRecord::Step::Undoing);
        restoreHost();
        PlanDescription(plan_).addTo(result);
        makePending();
        if (!plan_.anyIs(Edit::Status::Refused)) {
            return true;
        }
        for (std::size_t position = 0; position < plan_.size(); ++position) {
            if (isUndone(position)) {
                noted_.changes[position].state = ChangeState::Dropped;
            }
        }
        writeIndex(record_.folder, noted_);
        record_.setStep(UndoRecord::Step::Finished);
        return false;
    }

private:
    [[nodiscard]] bool isUndone(std::size_t position) const {
        return plan_[position].status == Edit::Status::Made || plan_[position].status == Edit::Status::Needless;
    }

    void restoreHost() {
        const Fd kept = openFile(record_.folder / "kept", O_PATH | O_DIRECTORY);
        HostEdit host(plan_, record_.draft(), progress_);
        host.stage([&](std::size_t position, int holder, const std::string& name) {
            restoreFile(kept.get(), position, holder, name, host.syncer());
        });
        host.sync();
        progress_.check();
        for (const auto& [number, parts] : plan_.units()) {
            try {
                undoGit(pending_.stateDirectory, record_.gitUndoFile(number));
                for (const std::size_t position : parts) {
                    plan_[position].status = Edit::Status::Made;
                }
            } catch (const Error& error) {
                plan_.refuse(parts.front(), error.what());
            }
        }
        host.commit();
    }

    void restoreFile(int kept, std::size_t position, int holder, const std::string& name, Syncer& syncer) const {
        const std::string keptName = std::to_string(position);
        const auto file = nodeIn(kept, keptName);
        if (!file) {
            throw Error("what it replaced is no longer kept");
        }
        if (::linkat(kept, keptName.c_str(), holder, name.c_str(), 0) == 0) {
            return;
        }
        const Fd copy = openBeneath(holder, name, O_WRONLY | O_CREAT | O_EXCL, 0600);
        copyContents(openRegular(kept, keptName, Owner::Workload).get(), copy.get(), file->bytes, "it");
        checked(::fchmod(copy.get(), file->mode), "set its mode");
        setModified(holder, name, file->modified);
        syncer.add(copy.get());
    }

    void makePending() {
        ChangeSet& set = pending_.set;
        const Fd lock = workspace_.folder().lock();
        HostDirectories hosts(set, false);
        std::vector<Change> returned;
        for (std::size_t position = 0; position < plan_.size(); ++position) {
            if (isUndone(position)) {
                makePending(noted_.changes[position], hosts, returned);
            }
        }
        editors_.clear();
        std::ranges::move(returned, std::back_inserter(set.changes));
        set.sort();
        for (Change& change : set.changes) { // a directory that was made again is another one
            const auto parent = noted_.positionOf(change.overlay, parentOf(change.path));
            if (change.isPending() && parent && isUndone(*parent)) {
                hosts.of(change.overlay).holderOf(change.path);
                change.holderInode = hosts.of(change.overlay).holderInode();
            }
        }
        if (outdated_) {
            prepareRescan();
        }
        workspace_.store(set);
    }

    void makePending(const Change& undone, HostDirectories& hosts, std::vector<Change>& returned) {
        ChangeSet& set = pending_.set;
        const auto position = set.positionOf(undone.overlay, undone.path);
        Change* change = position ? &set.changes[*position] : &returned.emplace_back(undone);
        // Otherwise the workspace has been mounted since, and its changes are found anew.
        const bool sameMount = position && set.header.digest == noted_.header.digest;
        outdated_ = outdated_ || !sameMount;
        const bool superseded = position && change->isPending();
        if (!superseded && undone.after && set.isReplacedAbove(undone.overlay, undone.path)) {
            change->state = ChangeState::Dropped;
            return;
        }
        if (!superseded && !sameMount) {
            *change = undone;
            change->unit.reset();
        }
        if (!superseded && ::access(record_.appliedFile(undone).c_str(), F_OK) == 0) {
            auto& editor = editors_.try_emplace(undone.overlay, workspace_.folder(), set, undone.overlay).first->second;
            checked(::renameat(AT_FDCWD, record_.appliedFile(undone).c_str(), editor.makeRoomFor(undone.path),
                               leafOf(undone.path).c_str()),
                    "store", undone.path);
        }
        change->state = ChangeState::Pending;
        change->appliedBy = 0;
        if (!undone.unit) {
            change->raced = undone.raced || (superseded && change->raced);
            change->before = hosts.of(undone.overlay).nodeAt(undone.path);
            change->holderInode = hosts.of(undone.overlay).holderInode();
        }
    }

    /// The next reader conforms the layers to the index, and then finds their changes anew.
    void prepareRescan() {
        WorkspaceManifest& manifest = pending_.set.header.workspace;
        manifest.since = nanosecondsNow();
        for (const auto& [number, parts] : plan_.units()) {
            if (const std::size_t overlay = noted_.header.units[number].overlay; isUndone(parts.front())) {
                ensureOwnDirectory(workspace_.folder().overlay(overlay));
                GitBaseline::load(record_.gitBaseline(overlay)).save(workspace_.folder().gitBaseline(overlay));
                manifest.gitSince = noted_.header.workspace.gitSince;
            }
        }
        workspace_.folder().writeManifest(manifest);
        pending_.set.header.merged = true;
    }

    const UndoRecord& record_;
    const StoredWorkspace& workspace_;
    PendingSet& pending_;
    Progress& progress_;
    ChangeSet noted_;
    EditPlan plan_;
    std::map<std::size_t, LayerEditor> editors_;
    bool outdated_ = false;
};

} // namespace

void undoApply(const UndoRecord& record, const StoredWorkspace& workspace, PendingSet& pending, UndoLog& log,
               EditResult& result, Progress& progress) {
    if (Undo(record, workspace, pending, progress).run(result)) {
        log.remove(record);
    }
}

} // namespace sandboxd::files
