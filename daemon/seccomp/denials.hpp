#pragma once

#include "common/sys/fd.hpp"
#include "daemon/loop/task.hpp"
#include "daemon/seccomp/filter.hpp"

#include <functional>
#include <string_view>

namespace sandboxd::seccomp {

/// Answers the denials of `filter.observed` with EPERM, until no process has the filter any more. `filter` must
/// outlive the task. Once the task is gone, denied calls fail with ENOSYS.
///
/// `onDenial` gets a name as `deniedSyscalls` has it, out of a fixed set. With `letThrough` the call is then carried
/// out after all, unless it is always closed or of another ABI.
Task<> serveDenials(Loop& loop, Fd listener, const Filter& filter, bool letThrough,
                    std::function<void(std::string_view name)> onDenial);

} // namespace sandboxd::seccomp
