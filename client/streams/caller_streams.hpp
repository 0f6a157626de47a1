#pragma once

#include "common/rpc/run_messages.hpp"

#include <string>
#include <vector>

// What a command needs in order to see the caller's streams as it would if it ran directly.
namespace sandboxd::client {

/// Whether stdout and stderr lead to one file, pipe or terminal, in which their order shows.
bool outputIsOneFile();

/// A pipe for each inherited descriptor that ends one of the words, as `<(…)` and `>(…)` leave them: "/dev/fd/63",
/// "--file=/proc/self/fd/11". Throws for one that a pipe cannot stand for.
std::vector<rpc::PipeRequest> pipesNamedIn(const std::vector<std::string>& words);

} // namespace sandboxd::client
