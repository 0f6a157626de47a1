#pragma once

#include "daemon/plan/jail_spec.hpp"

namespace sandboxd::jail {

/// When the host replaces a file, the kernel lifts whatever any sandbox has mounted on it. This covers each hidden or
/// protected path that is bare again, in the live sandbox of `init`, a pidfd. Throws if it cannot.
void coverAgain(const JailSpec& spec, int init);

} // namespace sandboxd::jail
