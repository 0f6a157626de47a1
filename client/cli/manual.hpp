#pragma once

#include "client/cli/command.hpp"

#include <string>

namespace sandboxd::client {

/// The OPTIONS and COMMANDS sections of the man page, in roff.
std::string manualSections(const Command& root);

} // namespace sandboxd::client
