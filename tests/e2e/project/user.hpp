#pragma once

#include "tests/support/catch.hpp"
#include "tests/support/daemon.hpp"

namespace sandboxd::test {

/// Someone with a shell in an empty project, the programs on their PATH, and a daemon of their own.
struct User {
    Daemon daemon;

    [[nodiscard]] Command shellCommand(const std::string& script) const {
        Command command = daemon.ctlCommand({});
        command.environment["PATH"] = HostPath(command.words.front()).parent_path().native() + ":/usr/bin:/bin";
        command.environment["EXAMPLES"] = sourceRoot() / "examples";
        command.environment["LC_ALL"] = "C.UTF-8";
        command.words = {"sh", "-ec", script};
        return command;
    }

    /// Runs on the host, must succeed, and returns its stdout.
    std::string host(const std::string& script) const {
        const Outcome outcome = run(shellCommand(script));
        REQUIRE(outcome.exitCode == 0);
        return outcome.out;
    }

    /// Runs in a sandbox, called from `directory` of the project.
    Outcome inside(const std::string& policy, const std::string& script, const std::string& directory = ".") const {
        Command command = daemon.ctlCommand({"run", "-p", policy, "--", "sh", "-ec", script});
        command.directory = daemon.project() / directory;
        return run(command);
    }

    /// Makes the policy "overlaid": `dev`, with this storage. Returns its file.
    HostPath useStorage(const std::string& storage) const {
        return daemon.policy("overlaid", "extends: dev\nfilesystem: {storage: " + storage + "}\n");
    }

    void makeRepository(const std::string& directory = ".") const {
        host("git config --global user.name 'Test User'; git config --global user.email test@example.com;"
             "git init -q -b main " +
             directory + "; cd " + directory + "; echo one >file; git add file; git commit -qm first");
    }
};

} // namespace sandboxd::test
