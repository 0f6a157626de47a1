#pragma once

#include "tests/e2e/run/runs.hpp"

namespace sandboxd::test {

/// A line of bash in the user's own session, with ~/.local/bin in its PATH.
inline Command sessionCommand(const std::string& line) {
    return {.words = {"bash", "-c", "PATH=~/.local/bin:$PATH\n" + line}, .deadline = guestPatience};
}

/// What it printed. It must succeed.
inline std::string inSession(const std::string& line) {
    const Outcome outcome = run(sessionCommand(line));
    REQUIRE(outcome.exitCode == 0);
    return outcome.out;
}

} // namespace sandboxd::test
