#pragma once

#include "daemon/plan/plan.hpp"

namespace sandboxd {

/// Decides the command's terminal and its further pipes, or refuses them.
void applyStreams(ProcessSpec& process, const Policy& policy, const CommandRequest& request);

} // namespace sandboxd
