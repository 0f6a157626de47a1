#pragma once

#include <optional>
#include <string_view>
#include <vector>

namespace sandboxd::client {

/// Its first letter is its key.
struct Answer {
    std::string_view word;
    std::string_view meaning;
};

/// Whether stdin and stdout are a terminal.
bool canAsk();

/// Drops what was typed ahead, and what a workload made the terminal type.
void dropTypedAhead();

/// Asks until a line holds one of the answers or its key, and returns that key. Nothing at the end of the input.
std::optional<char> ask(const std::vector<Answer>& answers);

} // namespace sandboxd::client
