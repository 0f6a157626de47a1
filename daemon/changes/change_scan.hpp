#pragma once

#include "daemon/changes/change_set.hpp"
#include "daemon/git/git_capture.hpp"
#include "daemon/tree/notices.hpp"

namespace sandboxd::files {

/// One overlay, to be compared with the host.
struct OverlayScan {
    std::size_t number = 0;
    const OverlaySpec& spec;
    const OverlayLayer& layer;
    /// `Owner::Host` while it is mounted, so that nothing in it is altered.
    Owner owner = Owner::Workload;
    std::int64_t since = 0;
    /// What was pending when the newest mount began.
    const ChangeSet& earlier;
    /// The machine stopped while it was mounted, so a copy may lack what never reached the disk.
    bool powerWasCut = false;
    Notices& notices;
    Progress& progress;
};

struct ScannedOverlay {
    /// Sorted by path, and without fingerprints.
    std::vector<Change> changes;
    /// What may lie in a git directory. It has no `open` yet.
    WrittenFiles written;
};

ScannedOverlay scanOverlay(const OverlayScan& scan);

} // namespace sandboxd::files
