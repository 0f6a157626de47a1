#pragma once

#include "common/sys/finding.hpp"
#include "daemon/cgroup/cgroup.hpp"
#include "daemon/loop/task.hpp"

#include <memory>
#include <string>
#include <sys/types.h>
#include <vector>

namespace sandboxd {
class Workers;
}

namespace sandboxd::cgroup {

/// Each controller, judged by itself on a real cgroup.
struct Support {
    Finding memory;
    Finding processes;
    Finding cpu;
};

/// Makes cgroups: as transient scopes of the systemd user manager, or else in a subtree delegated to the daemon.
class Cgroups {
public:
    /// `instance` is a short `[a-z0-9]+`, and tells this daemon's cgroups from those of the same user's other daemons.
    /// The probe runs `keeperCommand`, which waits until the socket at its descriptor 3 closes.
    Cgroups(Loop& loop, Workers& workers, const std::string& instance, std::vector<std::string> keeperCommand);
    ~Cgroups();

    /// Chooses the backend by trying it, and clears what an earlier daemon of this instance left. May be repeated,
    /// also while sandboxes run.
    Task<Support> probe();

    /// Moves `keeper`, a child of ours that waits, into a new cgroup, and reads every limit back. Throws Error.
    /// `name` is `[a-z0-9-]+` and unique. `systemctl --user status` shows `description`.
    Task<std::unique_ptr<Cgroup>> enclose(pid_t keeper, std::string name, std::string description, Limits limits);

    /// Await it before destruction, once the sandboxes have ended.
    Task<> stop();

private:
    struct State;
    std::unique_ptr<State> state_;
};

/// Whether the user's systemd, and so their services, run while they are logged out.
Finding lingering();

} // namespace sandboxd::cgroup
