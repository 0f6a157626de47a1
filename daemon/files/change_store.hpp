#pragma once

#include "common/rpc/changes_messages.hpp"

#include <chrono>
#include <memory>

namespace sandboxd::files {

/// What `copyForOverlay` copied, so that the copy can later be compared.
struct CopyBaseline;

/// Stands in for an overlay: copies `host` into `destination`, but for the relative paths in `hidden`, of which only
/// an empty mount point is made.
std::shared_ptr<const CopyBaseline> copyForOverlay(const HostPath& host, int destination,
                                                   const std::vector<std::string>& hidden);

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
    std::uint64_t save(const std::string& runId, std::chrono::system_clock::time_point started,
                       const std::vector<OverlayOutcome>& overlays);

    [[nodiscard]] std::vector<rpc::PendingChanges> pending() const;
};

} // namespace sandboxd::files
