#pragma once

#include "daemon/workspace/workspace_folder.hpp"

namespace sandboxd::files {

/// A workspace's folder that is made, and mounted, before there is a run for it. Unless it is moved into place, it is
/// removed with this object. Calls block.
class SpareFolder {
public:
    explicit SpareFolder(const HostPath& stateDirectory);
    SpareFolder(const SpareFolder&) = delete;
    SpareFolder& operator=(const SpareFolder&) = delete;
    ~SpareFolder();

    [[nodiscard]] const WorkspaceFolder& folder() const { return folder_; }
    /// A mount follows its directories.
    void moveTo(const HostPath& place) const;

    /// Removes those that a crash left. No workload has written to them.
    static void sweep(const HostPath& stateDirectory);

private:
    WorkspaceFolder folder_;
};

} // namespace sandboxd::files
