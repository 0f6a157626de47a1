#pragma once

#include "common/sys/fd.hpp"
#include "daemon/plan/jail_spec.hpp"

#include <list>
#include <memory>

namespace sandboxd {

/// See daemon/helpers/system_entries.hpp.
struct SystemRoot {
    /// They name each host file by device and inode, so a root that needs a replaced file does not match.
    std::vector<RootEntry> entries;
    /// Its mount namespace, once a spawner has built it.
    Fd mounts;
};

/// The system roots that were used last.
class SystemRoots {
public:
    /// Null if `root` has something in the system directories that sandboxes must not share.
    std::shared_ptr<SystemRoot> find(const std::vector<RootEntry>& root);
    void clear() { roots_.clear(); }

private:
    /// Newest first.
    std::list<std::shared_ptr<SystemRoot>> roots_;
};

} // namespace sandboxd
