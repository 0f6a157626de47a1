#pragma once

#include "client/cli/command.hpp"

#include <optional>
#include <string>
#include <vector>

namespace sandboxd::client {

struct Invocation {
    /// As far as the command line led, even if it then failed.
    const Command* command = nullptr;
    /// "sandboxctl service up"
    std::string path;
    Arguments arguments;
    /// The answer to --help or --version. Nothing is then run.
    std::optional<std::string> answer;
    std::optional<std::string> usageError;
};

/// Builds a parser only for the commands that `words` name. `words` lacks the program's own name.
Invocation parseCommandLine(const Command& root, std::vector<std::string> words);

} // namespace sandboxd::client
