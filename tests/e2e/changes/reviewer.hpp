#pragma once

#include "tests/e2e/project/user.hpp"

namespace sandboxd::test {

/// A user whose project has one commit, with src/a.txt.
struct Reviewer : User {
    Reviewer() {
        makeRepository();
        host("mkdir src; echo one >src/a.txt; git add -A; git commit -qm source");
        useStorage("disk");
    }

    /// Runs `script` inside, and then `onHost` while that run is live. Returns what `script` printed.
    std::string meanwhile(const std::string& script, const std::function<void()>& onHost) const {
        Background live(
            daemon.ctlCommand({"run", "-p", "overlaid", "--", "sh", "-ec", script + "\necho ready; read -r _"}));
        const std::string printed = live.readUntil("ready\n");
        onHost();
        live.write("\n");
        live.wait();
        return printed.substr(0, printed.rfind("ready\n"));
    }

    [[nodiscard]] Json pending() const { return daemon.call("changes.list").at("pending"); }
};

} // namespace sandboxd::test
