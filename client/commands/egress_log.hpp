#pragma once

#include "client/cli/command.hpp"

namespace sandboxd::client {

Command egressLogCommand();

} // namespace sandboxd::client
