#pragma once

#include "daemon/changes/change_set.hpp"
#include "daemon/git/git_unit.hpp"

namespace sandboxd::files {

/// A workspace's changes, and the means to read the workload's files.
struct PendingSet {
    HostPath stateDirectory;
    std::string id;
    ChangeSet set;
    /// By overlay: the upper directory or the copy, if there is one.
    std::vector<Fd> layers;
    /// `Owner::Host` while the workspace is mounted.
    Owner owner = Owner::Workload;

    /// Throws if the file is gone.
    [[nodiscard]] Fd openWritten(std::size_t overlay, const std::string& path) const;
    /// It refers to this set.
    [[nodiscard]] GitUnit gitUnit(std::uint32_t number) const;
};

using OpenLayer = std::function<OverlayLayer(std::size_t number)>;

/// Fills `pending`, whose header names the workspace, with what differs from the host. `earlier` is what was pending
/// when the newest mount began.
void findChanges(PendingSet& pending, const OpenLayer& openLayer, const ChangeSet& earlier, Progress& progress);

} // namespace sandboxd::files
