#pragma once

#include "daemon/plan/plan.hpp"

#include <memory>

namespace sandboxd {

/// What `makePlan` gives for this machine's files. A recent plan is used again if its job differed in the command
/// alone, and every question that it asked of the host still has the same answer. It blocks.
Plan planOnThisHost(const Job& job, const std::shared_ptr<const HostAbilities>& abilities, const OwnPaths& own);

} // namespace sandboxd
