#pragma once

#include "common/sys/file.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/daemon.hpp"

#include <nlohmann/json.hpp>

namespace sandboxd::test {

using Words = std::vector<std::string>;

/// Prints "connected" if it can, to the path or @NAME that follows.
inline constexpr const char* connectScript = "python3 -c \"import socket, sys; socket.socket(socket.AF_UNIX).connect("
                                             "sys.argv[1].replace('@', chr(0))); print('connected')\" ";

/// A daemon, and a directory of the host for the test's canaries.
struct Scene {
    Daemon daemon;
    TempDir host;

    /// A shell script under a best-effort policy of which `yaml` is the rest.
    [[nodiscard]] Command command(const std::string& yaml, const std::string& script, Words options = {}) const {
        daemon.policy("tested", "enforcement: {mode: best-effort}\n" + yaml);
        options.insert(options.begin(), {"run", "-p", "tested", "--evidence", records_ / "newest.json"});
        options.insert(options.end(), {"--", "sh", "-c", script});
        return daemon.ctlCommand(options);
    }

    Outcome sh(const std::string& yaml, const std::string& script, Words options = {}) const {
        return run(command(yaml, script, std::move(options)));
    }

    /// Of the run that ended last.
    [[nodiscard]] Json evidence() const { return Json::parse(readFile(records_ / "newest.json")); }

    /// The keys of `filesystem` for a root of this kind. The custom one is the host's own tree.
    static std::string rootKeys(const std::string& kind) {
        return "root: " + kind + (kind == "custom" ? ", rootPath: /" : "");
    }

private:
    TempDir records_;
};

inline Outcome onHost(const std::string& script) {
    return run({.words = {"sh", "-c", script}});
}

} // namespace sandboxd::test
