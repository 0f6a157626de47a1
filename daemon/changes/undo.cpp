#include "daemon/changes/undo.hpp"

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "daemon/changes/diff.hpp"
#include "daemon/changes/host_writer.hpp"
#include "daemon/changes/layer_edit.hpp"
#include "daemon/tree/contents.hpp"

#include <algorithm>
#include <cstdio>
#include <fcntl.h>
#include <set>
#include <unistd.h>

namespace sandboxd::files {
namespace {

class Undo {
public:
    Undo(const UndoRecord& record, const StoredWorkspace& workspace, const HostPath& stateDirectory, Progress& progress)
        : record_(record),
          workspace_(workspace),
          stateDirectory_(stateDirectory),
          progress_(progress),
          noted_(readIndex(record.folder)) {}

    /// False if some of the apply is still in effect.
    bool run(EditResult& result) {
        undoOnHost(result);
        // Read only now, so that two sets and a plan are never in memory together.
        set_ = readIndex(workspace_.folder().path());
        set_.header.workspace = workspace_.folder().readManifest();
        makePending();
        for (std::size_t position = 0; position < undone_.size(); ++position) {
            if (undone_[position]) {
                noted_.changes[position].state = ChangeState::Dropped;
            }
        }
        if (std::ranges::count(noted_.changes, ChangeState::Applied, &Change::state) == 0) {
            return true;
        }
        writeIndex(record_.folder, noted_);
        record_.setStep(UndoRecord::Step::Finished);
        return false;
    }

private:
    void undoOnHost(EditResult& result) {
        EditPlan plan(noted_, Dependencies::Purpose::Undo);
        plan.select({}, record_.owner);
        plan.assess({}, progress_);
        record_.setStep(UndoRecord::Step::Undoing);
        restoreHost(plan);
        PlanDescription(plan).addTo(result);
        for (std::size_t position = 0; position < plan.size(); ++position) {
            undone_.push_back(plan[position].status == Edit::Status::Made ||
                              plan[position].status == Edit::Status::Needless);
        }
    }

    void restoreHost(EditPlan& plan) {
        const Fd kept = openFile(record_.folder / "kept", O_PATH | O_DIRECTORY);
        HostWriter host(plan, record_.draft(), progress_);
        host.stage([&](std::size_t position, int holder, const std::string& name) {
            restoreFile(kept.get(), position, holder, name, host.syncer());
        });
        host.sync();
        progress_.check();
        for (const auto& [number, parts] : plan.units()) {
            try {
                undoGit(stateDirectory_, record_.gitUndoFile(number));
                for (const std::size_t position : parts) {
                    plan[position].status = Edit::Status::Made;
                }
            } catch (const Error& error) {
                plan.refuse(parts.front(), error.what());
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
        const Fd lock = workspace_.folder().lock();
        HostDirectories hosts(set_, false);
        std::vector<Change> returned;
        for (std::size_t position = 0; position < undone_.size(); ++position) {
            if (undone_[position]) {
                makePending(noted_.changes[position], hosts, returned);
            }
        }
        editors_.clear();
        std::ranges::move(returned, std::back_inserter(set_.changes));
        set_.sort();
        for (Change& change : set_.changes) { // a directory that was made again is another one
            const auto parent = noted_.positionOf(change.overlay, parentOf(change.path));
            if (change.isPending() && parent && undone_[*parent]) {
                hosts.of(change.overlay).holderOf(change.path);
                change.holderInode = hosts.of(change.overlay).holderInode();
            }
        }
        if (outdated_) {
            prepareRescan();
        }
        workspace_.store(set_);
    }

    void makePending(const Change& undone, HostDirectories& hosts, std::vector<Change>& returned) {
        const auto position = set_.positionOf(undone.overlay, undone.path);
        Change* change = position ? &set_.changes[*position] : &returned.emplace_back(undone);
        // Otherwise the workspace has been mounted since, and its changes are found anew.
        const bool sameMount = position && set_.header.digest == noted_.header.digest;
        outdated_ = outdated_ || !sameMount;
        const bool superseded = position && change->isPending();
        if (!superseded && undone.after && set_.isReplacedAbove(undone.overlay, undone.path)) {
            change->state = ChangeState::Dropped;
            return;
        }
        if (!superseded && !sameMount) {
            *change = undone;
            change->unit.reset();
        }
        if (!superseded && ::access(record_.appliedFile(undone).c_str(), F_OK) == 0) {
            auto& editor =
                editors_.try_emplace(undone.overlay, workspace_.folder(), set_, undone.overlay).first->second;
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
        WorkspaceManifest& manifest = set_.header.workspace;
        manifest.since = nanosecondsNow();
        std::set<std::size_t> overlays;
        for (std::size_t position = 0; position < undone_.size(); ++position) {
            const std::size_t overlay = noted_.changes[position].overlay;
            if (undone_[position] && noted_.changes[position].unit && overlays.insert(overlay).second) {
                ensureOwnDirectory(workspace_.folder().overlay(overlay));
                GitBaseline::load(record_.gitBaseline(overlay)).save(workspace_.folder().gitBaseline(overlay));
                manifest.gitSince = noted_.header.workspace.gitSince;
            }
        }
        workspace_.folder().writeManifest(manifest);
        set_.header.merged = true;
    }

    const UndoRecord& record_;
    const StoredWorkspace& workspace_;
    const HostPath& stateDirectory_;
    Progress& progress_;
    ChangeSet noted_;
    std::vector<bool> undone_;
    /// The workspace's.
    ChangeSet set_;
    std::map<std::size_t, LayerEditor> editors_;
    bool outdated_ = false;
};

} // namespace

void undoApply(const UndoRecord& record, const StoredWorkspace& workspace, const HostPath& stateDirectory, UndoLog& log,
               EditResult& result, Progress& progress) {
    if (Undo(record, workspace, stateDirectory, progress).run(result)) {
        log.remove(record);
    }
}

} // namespace sandboxd::files
