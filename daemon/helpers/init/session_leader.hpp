#pragma once

#include <functional>
#include <sys/types.h>

// The kernel drops Ctrl-Z for a process group that has no parent in its own session, as nobody could continue it. The
// init cannot be that parent, since one process has only one terminal. So a workload that is to be stoppable gets a
// session leader, which holds no descriptor and does what a shell would:
//
// - When the workload stops, the leader stops too. The init sees that, reports it and continues the leader.
// - When the workload ends, the leader leaves without reaping it. So the init inherits it, and reads its true status.
//
// A workload that kills its leader only hangs up its own terminal.
namespace sandboxd::jail {

/// Forks a leader for the terminal at descriptor 0, which calls `startChild` with every signal blocked, and returns the
/// leader once that call is over. Until then the two share their descriptors. `startChild` returns the child, or -1.
/// Returns -1, with errno set, if there is no leader.
pid_t startSessionLeader(const std::function<pid_t()>& startChild);

} // namespace sandboxd::jail
