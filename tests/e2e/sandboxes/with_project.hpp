#pragma once

#include "tests/e2e/project/user.hpp"
#include "tests/e2e/run/runs.hpp"

namespace sandboxd::test {

/// A user whose project holds `file`, and who has the policy "lasting": an overlay of it, and one variable.
struct WithProject : User {
    WithProject() {
        policy("");
        daemon.project().write("file", "one\n");
    }

    /// `filesystem` and `more` are further keys.
    HostPath policy(const std::string& filesystem, const std::string& more = "") const {
        return daemon.policy("lasting", "enforcement: {mode: best-effort}\nprocess: {allowedEnvironment: [TOKEN, CI]}\n"
                                        "filesystem: {project: overlay, storage: disk, " +
                                            filesystem + "}\n" + more);
    }

    Outcome ctl(const Words& arguments) const {
        Command command = daemon.ctlCommand(arguments);
        command.deadline = guestPatience;
        return run(command);
    }

    /// It must succeed. Returns its stdout.
    std::string ok(const Words& arguments) const {
        const Outcome outcome = ctl(arguments);
        REQUIRE(outcome.exitCode == 0);
        return outcome.out;
    }

    /// It must fail. Returns its stderr.
    std::string refused(const Words& arguments) const {
        const Outcome outcome = ctl(arguments);
        REQUIRE(outcome.exitCode != 0);
        return outcome.err;
    }

    void create(const std::string& name = "work", const Words& options = {}) const {
        ok(Words{"create", name, "-p", "lasting"} + options);
    }

    static Words exec(const std::string& script, const std::string& name = "work") {
        return {"exec", name, "--", "sh", "-ec", script};
    }

    std::string in(const std::string& script, const std::string& name = "work") const { return ok(exec(script, name)); }

    [[nodiscard]] std::string stateOf(const std::string& name = "work") const {
        const Json list = daemon.call("sandbox.list");
        for (const Json& sandbox : list.at("sandboxes")) {
            if (sandbox.at("name") == name) {
                return sandbox.at("state");
            }
        }
        return "absent";
    }

    /// Starts a command that goes on, and returns its id.
    std::string detach(const std::string& script, const std::string& name = "work") const {
        const std::string line = ok({"exec", "-d", name, "--", "sh", "-c", script});
        return line.substr(0, line.find('\n'));
    }

    [[nodiscard]] Json recordOf(const std::string& id) const {
        return parseJson(ok({"evidence", "show", id, "--json"}));
    }
};

} // namespace sandboxd::test
