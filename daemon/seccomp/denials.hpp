#pragma once

#include "common/sys/fd.hpp"
#include "daemon/loop/task.hpp"
#include "daemon/seccomp/filter.hpp"

#include <functional>
#include <string_view>
#include <sys/types.h>

namespace sandboxd::seccomp {

/// A path in the memory of a thread that waits in a system call. The thread can change it at any time.
struct PathArgument {
    pid_t thread = 0;
    /// Its descriptor that a relative path starts from, or AT_FDCWD.
    int directory = 0;
    std::uint64_t address = 0;
};

struct RenameCall {
    PathArgument from;
    PathArgument to;
    /// Those of renameat2.
    unsigned flags = 0;
};

/// A connect or bind, whose socket address is in the thread's memory just as a path is.
struct SocketCall {
    pid_t thread = 0;
    bool binds = false;
    std::uint64_t address = 0;
    std::uint32_t size = 0;
};

/// Each is awaited before a heeded call goes on.
struct CallHooks {
    /// For an exchange it is awaited twice, once for each direction.
    std::function<Task<>(RenameCall call)> beforeRename;
    /// On false, the call fails with ECONNREFUSED.
    std::function<Task<bool>(SocketCall call)> beforeSocketCall;
};

/// Answers the denials of `filter.observed` with EPERM, until no process has the filter any more. `filter` must
/// outlive the task. Once the task is gone, denied calls fail with ENOSYS.
///
/// `onDenial` gets a name as `deniedSyscalls` has it, out of a fixed set. With `letThrough` the call is then carried
/// out after all, unless it is always closed or of another ABI.
Task<> serveDenials(Loop& loop, Fd listener, const Filter& filter, bool letThrough,
                    std::function<void(std::string_view name)> onDenial, CallHooks hooks = {});

} // namespace sandboxd::seccomp
