#pragma once

#include "common/rpc/changes_messages.hpp"
#include "daemon/workspace/copy_baseline.hpp"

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
