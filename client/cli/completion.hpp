#pragma once

#include "client/cli/command.hpp"

#include <span>
#include <string>
#include <vector>

namespace sandboxd::client {

struct Candidate {
    std::string word;
    std::string_view help;
};

/// What may stand at the cursor.
struct Completion {
    /// From the table. They need not start with what was typed.
    std::vector<Candidate> candidates;
    Completes values = Completes::Nothing;
    /// The cursor is within a workload's command, which starts at this word.
    std::optional<std::size_t> commandStart;
    std::optional<std::string> socket;
};

/// `words` lacks the program's name, and ends with the word at the cursor, which may be empty.
Completion completionAt(const Command& root, std::span<const std::string> words);

} // namespace sandboxd::client
