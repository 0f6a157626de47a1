#pragma once

#include "common/rpc/changes_messages.hpp"
#include "daemon/workspace/workspace.hpp"

#include <chrono>
#include <map>
#include <memory>
#include <mutex>

namespace sandboxd::files {

/// One overlay of a run that has ended.
struct OverlayOutcome {
    HostPath host;
    /// The upper directory of a `userxattr` overlay or, with a baseline, the copy.
    int directory = -1;
    std::shared_ptr<const CopyBaseline> baseline;
    /// Relative paths that were masked: no change may touch them.
    std::vector<std::string> hidden;
    /// Relative paths whose changes are flagged, beside those that the host would execute.
    std::vector<std::string> sensitive;
};

/// The changes that wait for review, in the state directory. Safe to call from several threads.
class ChangeStore {
public:
    explicit ChangeStore(const HostPath& stateDirectory);

    // Each workspace that these four hand out comes back through `release`. They throw if it is handed out already.

    /// Does not block.
    std::shared_ptr<Workspace> createInMemory(const std::string& id);
    /// A named one lasts until `remove`, and a run's until nothing is pending. Throws if `id` is taken.
    std::shared_ptr<Workspace> createOnDisk(const std::string& id, bool named);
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
    /// Throws if pending changes are past their bound, so that no new run may get an overlay. Does not block.
    void requireRoom() const;

    /// Stores what differs from the host. Returns how many paths do; with none, nothing is stored.
    /// What cannot be kept (a FIFO, a tree too deep) is told in `notices`, and again in each review.
    std::uint64_t save(const std::string& runId, std::chrono::system_clock::time_point started,
                       const std::vector<OverlayOutcome>& overlays, std::vector<std::string>* notices = nullptr);

    /// Oldest first. Answers from memory, and waits for no other call.
    [[nodiscard]] std::vector<rpc::PendingChanges> pending() const;

    /// Throws unless the newest run has changes, and then names the newest that has: `last` never means an older run.
    void requireNewest(const std::string& newestRunId) const;

    // These take a run's id, or a start of it that no other run with changes shares.
    rpc::ChangesDiff diff(const rpc::ChangesDiffRequest& request);
    rpc::ChangesApplied apply(const rpc::ChangesApplyRequest& request);
    rpc::PendingChanges discard(const std::string& id);

private:
    [[nodiscard]] std::string resolve(const std::string& id) const;
    void remember(const rpc::PendingChanges& summary);
    rpc::PendingChanges forget(const std::string& runId);

    HostPath root_;
    /// Held for the whole of a review, so that two never work on the same files.
    std::mutex reviewing_;
    mutable std::mutex listing_;
    /// One whose index cannot be read counts no files. It can only be discarded.
    std::map<std::string, rpc::PendingChanges> runs_;
};

} // namespace sandboxd::files
