#pragma once

#include "daemon/changes/pending_set.hpp"

// The changes of a workspace on disk are what its layers hold. Its index caches them, and says which have been applied
// or discarded since: the layers lose those only before the next mount. An index of an earlier mount is out of date.
namespace sandboxd::files {

/// A workspace on disk in which no workload runs.
class StoredWorkspace {
public:
    StoredWorkspace(HostPath stateDirectory, const HostPath& folder)
        : stateDirectory_(std::move(stateDirectory)), folder_(folder) {}

    [[nodiscard]] const WorkspaceFolder& folder() const { return folder_; }
    /// Nothing if the index is missing, damaged or out of date.
    [[nodiscard]] std::optional<ChangeHeader> currentHeader() const;
    /// The same, with the changes.
    [[nodiscard]] std::optional<PendingSet> readCurrent() const;
    /// Compares the layers with the host, and stores nothing. With `Owner::Host` a workload may be running.
    [[nodiscard]] PendingSet scan(Owner owner, Progress& progress) const;
    void store(ChangeSet& set) const { writeIndex(folder_.path(), set); }

    /// Makes the layers hold the pending changes and no others. The caller has the folder's lock.
    void conform(const ChangeSet& set, Progress& progress) const;
    /// Fills the empty folder with changes whose layers are in memory.
    void copyIn(PendingSet& pending, const OpenLayer& openLayer) const;

private:
    HostPath stateDirectory_;
    WorkspaceFolder folder_;
};

/// Work that makes the pending files durable, for another thread.
std::function<void()> syncingOf(const PendingSet& pending);

} // namespace sandboxd::files
