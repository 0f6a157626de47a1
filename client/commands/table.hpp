#pragma once

#include "client/cli/command.hpp"

namespace sandboxd::client {

/// sandboxctl itself, with every command below it.
const Command& commandTable();

// Each is in the file of its name.
Command runCommand();
Command execCommand();
Command statusCommand();

} // namespace sandboxd::client
