#pragma once

#include "client/cli/arguments.hpp"

namespace sandboxd::client {

int listAgents(const Arguments& arguments);

} // namespace sandboxd::client
