#include "daemon/changes/apply.hpp"

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "daemon/changes/diff.hpp"
#include "daemon/changes/host_writer.hpp"
#include "daemon/tree/contents.hpp"

#include <algorithm>
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

// Nothing of the host's is replaced before its successor, a second name for it in the undo record, and the record's
// index are all on the disk. So a crash at any point loses no version of any file.
namespace sandboxd::files {
namespace {

void checkDigest(const PendingSet& pending, const ApplyRequest& request, EditResult& result) {
    const ChangeHeader& header = pending.set.header;
    const std::string remedy = "to give them up: sandboxctl changes discard " + pending.id;
    if (header.digest.empty()) {
        result.notices.emplace_back("an older sandboxd stored these changes with no digest, so they were not checked");
    } else if (pending.set.computeDigest() != header.digest) {
        throw Error(fmt::format("the stored changes of {} are damaged: they do not match their digest", pending.id),
                    remedy);
    } else if (header.recorded && !header.workspace.named &&
               request.recordedDigest.value_or(header.digest) != header.digest) {
        throw Error(fmt::format("the stored changes of {} are not those that its record names", pending.id), remedy);
    }
}

/// Keeping a file moves its ctime, which must not count as the host's doing.
void forgiveOwnLink(Change& change, const std::optional<Node>& planned, const std::optional<Node>& now) {
    if (isUntouched(change.before, planned) && isSameVersion(planned, now)) {
        change.before = now;
    }
}

class Apply {
public:
    Apply(const StoredWorkspace& workspace, PendingSet& pending, UndoLog& log, const ApplyRequest& request,
          Progress& progress)
        : workspace_(workspace),
          pending_(pending),
          set_(pending.set),
          log_(log),
          request_(request),
          progress_(progress),
          plan_(set_, Dependencies::Purpose::Apply),
          result_{.id = pending.id, .notices = set_.header.notices} {}

    EditResult run() {
        checkDigest(pending_, request_, result_);
        plan_.select(request_.paths, pending_.id);
        plan_.assess({request_.includeFlagged, request_.overwrite}, progress_);
        if (plan_.anyIs(Edit::Status::Wanted)) {
            edit();
        }
        PlanDescription(plan_).addTo(result_);
        noteOutcome();
        result_.remaining = set_.header.pendingFiles;
        return std::move(result_);
    }

private:
    void edit() {
        for (std::size_t position = 0; position < plan_.size(); ++position) {
            if (plan_[position].status == Edit::Status::Wanted) {
                ++planned_;
                bytes_ += storedBytes(plan_[position].from) + storedBytes(set_.changes[position].after);
            }
        }
        record_ = log_.add(set_.header.workspace, pending_.id, bytes_);
        writeRecord();
        const Fd kept = openFile(record_->folder / "kept", O_PATH | O_DIRECTORY);
        HostWriter host(plan_, record_->draft(), progress_);
        host.stage([&](std::size_t position, int holder, const std::string& name) {
            host.syncer().add(copyChecked(set_.changes[position], holder, name).get());
        });
        host.keepReplaced([&](std::size_t position, int holder) { keep(position, holder, kept.get(), host.syncer()); });
        host.syncer().add(kept.get());
        host.sync();
        progress_.check();
        record_->setStep(UndoRecord::Step::Committing);
        applyUnits();
        host.commit();
    }

    Fd copyChecked(const Change& change, int holder, const std::string& name) const {
        const Node& wanted = *change.after;
        const Fd contents = pending_.openWritten(change.overlay, change.path);
        Fd file = openBeneath(holder, name, O_WRONLY | O_CREAT | O_EXCL, 0600);
        if (std::cmp_not_equal(statOf(contents.get()).st_size, wanted.bytes) ||
            fingerprintContents(contents.get(), wanted.bytes, progress_, file.get()) != change.fingerprint) {
            throw Error("its stored contents are damaged");
        }
        checked(::fchmod(file.get(), wanted.mode), "set its mode");
        setModified(holder, name, wanted.modified); // build tools compare sources with what was made of them
        return file;
    }

    /// A second name costs nothing, and also keeps what is written to the file at the last moment.
    void keep(std::size_t position, int holder, int kept, Syncer& syncer) {
        const std::string name = leafOf(set_.changes[position].path);
        const std::string keptName = std::to_string(position);
        const Node& file = *plan_[position].from;
        if (::linkat(holder, name.c_str(), kept, keptName.c_str(), 0) == 0 || file.kind != FileKind::File) {
            return;
        }
        progress_.check();
        const Fd copy = openBeneath(kept, keptName, O_WRONLY | O_CREAT | O_EXCL, 0600);
        copyContents(openRegular(holder, name, Owner::Workload).get(), copy.get(), file.bytes, "a copy for undo");
        checked(::fchmod(copy.get(), file.mode), "keep a copy for undo");
        setModified(kept, keptName, file.modified);
        syncer.add(copy.get());
    }

    void applyUnits() {
        for (const auto& [number, parts] : plan_.units()) {
            if (plan_[parts.front()].status != Edit::Status::Wanted) {
                continue;
            }
            const std::size_t overlay = set_.header.units[number].overlay;
            const HostPath undoFile = record_->gitUndoFile(number);
            ensureOwnDirectory(undoFile.parent_path());
            ensureOwnDirectory(record_->gitBaseline(overlay).parent_path());
            GitBaseline::load(workspace_.folder().gitBaseline(overlay)).save(record_->gitBaseline(overlay));
            syncDirectory(record_->folder);
            GitSummary summary = applyGit(pending_.stateDirectory, pending_.gitUnit(number), request_.includeFlagged,
                                          undoFile, progress_.stop());
            if (summary.flagged && !request_.includeFlagged) {
                plan_.refuse(parts.front(), *summary.flagged, Edit::Status::Held);
            } else if (summary.conflict) {
                progress_.check();
                plan_.refuse(parts.front(), *summary.conflict);
            } else {
                std::ranges::move(summary.notices, std::back_inserter(result_.notices));
                const auto status = std::filesystem::exists(undoFile) ? Edit::Status::Made : Edit::Status::Needless;
                for (const std::size_t position : parts) {
                    plan_[position].status = status;
                }
            }
        }
    }

    void writeRecord() const {
        ChangeHeader header = set_.header;
        header.owner = pending_.id;
        header.keptBytes = bytes_;
        writeIndex(record_->folder, header, [&](std::size_t position) {
            const Edit& edit = plan_[position];
            const bool whole = edit.status == Edit::Status::Wanted || edit.status == Edit::Status::Made;
            Change change = set_.changes[position];
            change.state = whole || edit.cleared ? ChangeState::Applied : ChangeState::Dropped;
            if (!change.unit) {
                change.before = edit.from;
                change.after = whole ? change.after : std::nullopt;
                change.raced = edit.forced;
            }
            return change;
        });
    }

    void noteOutcome() {
        std::size_t made = 0;
        bool cleared = false;
        HostDirectories hosts(set_, false);
        for (std::size_t position = 0; position < plan_.size(); ++position) {
            const Edit& edit = plan_[position];
            Change& change = set_.changes[position];
            if (edit.status == Edit::Status::Made || edit.status == Edit::Status::Needless) {
                change.state = ChangeState::Applied;
                change.appliedBy = edit.status == Edit::Status::Made ? record_->number : 0;
                made += edit.status == Edit::Status::Made ? 1 : 0;
            } else if (edit.cleared) {
                change.before.reset();
                cleared = true;
            } else if (record_ && edit.status == Edit::Status::Refused && edit.from && !edit.forced) {
                forgiveOwnLink(change, edit.from, hosts.of(change.overlay).nodeAt(change.path));
            }
        }
        if (record_ && made != planned_) {
            writeRecord();
        }
        workspace_.store(set_);
        if (record_ && made == 0 && !cleared) {
            log_.remove(*record_);
        } else if (record_) {
            record_->setStep(UndoRecord::Step::Finished);
        }
    }

    const StoredWorkspace& workspace_;
    const PendingSet& pending_;
    ChangeSet& set_;
    UndoLog& log_;
    const ApplyRequest& request_;
    Progress& progress_;
    EditPlan plan_;
    EditResult result_;
    std::optional<UndoRecord> record_;
    std::size_t planned_ = 0;
    std::uint64_t bytes_ = 0;
};

/// Finds out what became of one change of an interrupted apply. `pending` is the workspace's entry for it.
void reconcile(Change& noted, Change& pending, const UndoRecord& record, bool committing, HostDirectories& hosts) {
    if (noted.unit) { // it stays pending, since applying a unit twice does no harm
        noted.state = std::filesystem::exists(record.gitUndoFile(*noted.unit)) ? noted.state : ChangeState::Dropped;
        return;
    }
    const auto now = hosts.of(noted.overlay).nodeAt(noted.path);
    if (!committing || isSameVersion(noted.before, now)) {
        noted.state = ChangeState::Dropped;
        forgiveOwnLink(pending, noted.before, now);
    } else if (hosts.hasVersionOf(noted, now, Progress::unwatched())) {
        pending.state = ChangeState::Applied;
        pending.appliedBy = record.number;
    } else if (!now && (makesDirectory(noted.before, noted.after) || removesDirectory(noted.before, noted.after))) {
        noted.after.reset();
        pending.before.reset();
    }
}

} // namespace

EditResult applyChanges(const StoredWorkspace& workspace, PendingSet& pending, UndoLog& log,
                        const ApplyRequest& request, Progress& progress) {
    return Apply(workspace, pending, log, request, progress).run();
}

void finishInterrupted(const UndoRecord& record, const StoredWorkspace* workspace, UndoLog& log) {
    const UndoRecord::Step step = record.step();
    if (!std::filesystem::exists(record.folder / "index")) {
        log.remove(record);
        return;
    }
    ChangeSet noted = readIndex(record.folder);
    removeDrafts(noted, record.draft());
    if (step == UndoRecord::Step::Undoing) {
        record.setStep(UndoRecord::Step::Finished);
        return;
    }
    auto pending = workspace != nullptr ? workspace->readCurrent() : std::nullopt;
    HostDirectories hosts(noted, false);
    bool altered = false;
    for (Change& change : noted.changes) {
        const auto position = pending ? pending->set.positionOf(change.overlay, change.path) : std::nullopt;
        Change unknown;
        Change& own = position ? pending->set.changes[*position] : unknown;
        const auto earlier = own.before;
        try {
            if (change.state == ChangeState::Applied && own.isPending()) {
                reconcile(change, own, record, step == UndoRecord::Step::Committing, hosts);
                altered = altered || !own.isPending() || !isUntouched(earlier, own.before);
            }
        } catch (const Error&) {
            change.state = step == UndoRecord::Step::Committing ? change.state : ChangeState::Dropped;
        }
    }
    if (pending && altered) {
        workspace->store(pending->set);
    }
    if (std::ranges::count(noted.changes, ChangeState::Applied, &Change::state) == 0) {
        log.remove(record);
    } else {
        writeIndex(record.folder, noted);
        record.setStep(UndoRecord::Step::Finished);
    }
}

} // namespace sandboxd::files
