#pragma once

#include "tests/e2e/project/user.hpp"

namespace sandboxd::test {

/// A user whose project is a repository with one commit, which has src/a.txt.
struct DevUser : User {
    DevUser() {
        host("git config --global user.name Tester; git config --global user.email tester@example.test;"
             "git init -q -b main; mkdir src; echo one >src/a.txt; git add -A; git commit -qm first");
    }

    /// A script on the host, which has two more commands. `dev COMMAND...` runs in a sandbox, with no notices, and
    /// `program FILE TEXT` makes a script of TEXT.
    Outcome attempt(const std::string& script) const {
        return run(shellCommand(R"sh(
            dev() { sandboxctl run -q -p dev -- "$@"; }
            program() { mkdir -p "${1%/*}"; printf '#!/bin/sh\n%s\n' "$2" >"$1"; chmod +x "$1"; }
        )sh" + script));
    }

    /// The same, but it must succeed.
    std::string output(const std::string& script) const {
        const Outcome outcome = attempt(script);
        REQUIRE(outcome.exitCode == 0);
        return outcome.out;
    }
};

/// The flags at the end of the first line of `advice` that has some.
inline std::string advisedFlags(const std::string& advice) {
    CAPTURE(advice);
    const std::size_t start = std::min(advice.find(": --set "), advice.find(": --allow "));
    REQUIRE(start != std::string::npos);
    return advice.substr(start + 2, advice.find('\n', start) - start - 2);
}

} // namespace sandboxd::test
