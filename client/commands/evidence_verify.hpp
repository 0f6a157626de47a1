#pragma once

#include "client/cli/command.hpp"

namespace sandboxd::client {

Command evidenceVerifyCommand();

} // namespace sandboxd::client
