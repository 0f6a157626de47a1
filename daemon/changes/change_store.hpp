#pragma once

#include "daemon/changes/background.hpp"
#include "daemon/changes/review.hpp"
#include "daemon/changes/stored_workspace.hpp"
#include "daemon/changes/undo_log.hpp"
#include "daemon/changes/workspace_registry.hpp"

namespace sandboxd::files {

class SpareFolder;

struct StoreAmounts {
    /// Named sandboxes count towards the bytes only.
    std::uint64_t pendingRuns = 0;
    std::uint64_t pendingBytes = 0;
    std::uint64_t undoApplies = 0;
    std::uint64_t undoBytes = 0;
};

inline constexpr StoreAmounts defaultStoreBounds{.pendingRuns = 1000,
                                                 .pendingBytes = std::uint64_t{64} << 30,
                                                 .undoApplies = 50,
                                                 .undoBytes = std::uint64_t{4} << 30};

/// The workspaces, whose changes wait for review, and the applies that can be undone. Safe to call from several
/// threads. A call blocks unless it says otherwise, and waits only for calls about the same workspace.
class ChangeStore {
public:
    explicit ChangeStore(HostPath stateDirectory, StoreAmounts bounds = defaultStoreBounds);

    // Each workspace that these four hand out comes back through `release`. They throw if it is handed out already.

    /// Does not block.
    std::shared_ptr<Workspace> createInMemory(const std::string& id);
    /// A named one lasts until `remove`, and a run's until nothing is pending. Throws if `id` is taken.
    std::shared_ptr<Workspace> createOnDisk(const std::string& id, bool named, const SpareFolder* spare = nullptr);
    /// A named sandbox's, for its next start.
    std::shared_ptr<Workspace> reopen(const std::string& name, const std::stop_token& stop = {});
    /// A run's pending changes, on disk, as the workspace of the run `newId`. Released unmounted, they keep the old id.
    std::shared_ptr<Workspace> resume(const std::string& idOrPrefix, const std::string& newId,
                                      const std::stop_token& stop = {});

    struct Released {
        std::uint64_t files = 0;
        /// Empty with no files.
        std::string digest;
        /// What cannot be kept (a FIFO, a tree too deep) and, for a run, how to review the rest.
        std::vector<std::string> notices;
    };
    /// Call it once no process of the workload is left, and before `releaseDirectories`. It does not wait for the
    /// mount's lock. It throws only if changes in memory cannot be stored, and takes the workspace back even then.
    /// For one in memory that has no overlays it does not block.
    Released release(Workspace& workspace);

    /// The overlays that it last had. `inside` is the root where that is not known.
    [[nodiscard]] std::vector<OverlaySpec> overlaysOf(const std::string& idOrPrefix);
    /// Copies a named workspace that is not handed out, by reflink where the file system can.
    void fork(const std::string& name, const std::string& newName, const std::stop_token& stop = {});
    /// Also of one that is handed out. 0 if there is no such workspace.
    std::uint64_t pendingFiles(const std::string& id);
    /// Removes one that is not handed out, with its pending changes. Does nothing if there is none.
    void remove(const std::string& id);

    // These answer from memory, and do not block.

    /// Throws if pending changes are past their bound, so that no new run may get an overlay.
    void requireRoom() const;
    [[nodiscard]] StoreAmounts usage() const;
    [[nodiscard]] const StoreAmounts& bounds() const { return bounds_; }
    /// Oldest first, as last known.
    [[nodiscard]] std::vector<PendingSummary> pending() const;
    /// Throws unless the newest run has changes, and then names the newest that has: `last` never means an older run.
    void requireNewest(const std::string& newestId) const;
    /// An exact name or id beats the start of a run's id.
    [[nodiscard]] PendingSummary resolve(const std::string& idOrPrefix) const;
    /// The named sandbox whose files `undo(id)` would change, if any.
    [[nodiscard]] std::optional<std::string> sandboxToUndo(const std::string& id) const;

    /// Like `pending`, but it first looks at what a crash left, and at the named sandboxes that are running.
    std::vector<PendingSummary> list(Progress& progress = Progress::unwatched());
    /// Also of one that is handed out, whose files it never alters. The others throw for that.
    DiffResult diff(const DiffRequest& request, Progress& progress = Progress::unwatched());
    EditResult apply(const ApplyRequest& request, Progress& progress = Progress::unwatched());
    /// Also discards what cannot do without the changes at `paths`.
    EditResult discard(const std::string& id, const std::vector<HostPath>& paths = {},
                       Progress& progress = Progress::unwatched());
    /// All the applies of a run, the newest of a named sandbox or, for "last", the newest of all.
    EditResult undo(const std::string& id, Progress& progress = Progress::unwatched());

    /// Waits for the syncing and removing that calls have left to the background.
    void drain() { background_.drain(); }

private:
    using Claim = WorkspaceRegistry::Claim;

    [[nodiscard]] StoredWorkspace stored(const std::string& id) const { return {stateDirectory_, root_ / id}; }
    void takeStock(const std::string& id);
    static void requireAtRest(const Claim& claim);
    void finishInterruptedEdits(const std::string& key, const StoredWorkspace* workspace);
    /// The changes of a workspace at rest, found anew if need be. Unless `forReading`, its index has them too.
    PendingSet load(Claim& claim, Progress& progress, bool forReading = false);
    PendingSet look(const std::string& id, Progress& progress);
    [[nodiscard]] PendingSet scanHandedOut(const Workspace& workspace, Owner owner, Progress& progress) const;
    void settle(const std::string& id, Progress& progress);
    void conform(const StoredWorkspace& workspace, const ChangeSet& set, Progress& progress);
    std::shared_ptr<Workspace> handOut(Claim& claim, Progress& progress);
    void storeFromMemory(PendingSet& pending, const Workspace& workspace);
    Released releaseFromDisk(Claim& claim);
    Released announce(Claim& claim, const PendingSet& pending);
    void move(Claim& claim, const std::string& id);

    [[nodiscard]] std::vector<UndoRecord> recordsToUndo(const std::string& id) const;
    std::string workspaceFor(const UndoRecord& record);
    /// After an apply or an undo: a run's workspace in which nothing is pending goes to its newest record.
    void shelveIfDone(Claim& claim);
    /// Returns what is left to `removeDisposed`.
    HostPath retire(Claim& claim);
    /// Takes a folder out of sight in one step.
    [[nodiscard]] HostPath dispose(const HostPath& folder) const;
    void removeDisposed(const HostPath& folder, const std::stop_token& stop);
    void removeLater(const HostPath& disposed);

    HostPath stateDirectory_;
    HostPath root_;
    StoreAmounts bounds_;
    WorkspaceRegistry registry_;
    std::optional<UndoLog> undo_;
    /// Last, since its jobs use the rest.
    Background background_;
};

} // namespace sandboxd::files
