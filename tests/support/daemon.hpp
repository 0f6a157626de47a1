#pragma once

#include "common/json/json.hpp"
#include "tests/support/command.hpp"
#include "tests/support/files.hpp"

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sandboxd::test {

struct DaemonOptions {
    std::vector<std::string> arguments;
    /// For the daemon and its clients, as in `Command`.
    std::map<std::string, std::optional<std::string>> environment;
    /// Leaves XDG_RUNTIME_DIR and the session bus as the test has them. Otherwise the daemon finds no systemd.
    bool userManager = false;
};

/// The real sandboxd, with a home, socket, state and policies of its own. Its log is shown if the test fails.
class Daemon {
public:
    /// Returns when it is ready.
    explicit Daemon(DaemonOptions options = {});
    Daemon(const Daemon&) = delete;
    Daemon& operator=(const Daemon&) = delete;
    ~Daemon();

    [[nodiscard]] HostPath home() const { return root_ / "home"; }
    /// The user's $XDG_CONFIG_HOME/sandboxd.
    [[nodiscard]] HostPath configDirectory() const { return home() / ".config/sandboxd"; }
    [[nodiscard]] HostPath stateDirectory() const { return root_ / "state"; }
    [[nodiscard]] HostPath socket() const { return root_ / "run/sandboxd/control.sock"; }
    /// Empty at first. `ctl` runs there, so it is what a policy calls the project.
    [[nodiscard]] const TempDir& project() const { return project_; }

    /// Adds a policy that can be named by `id`, and returns its file. `yaml` is all but the `id` line.
    HostPath policy(const std::string& id, std::string_view yaml) const;

    /// The real sandboxctl with these arguments, aimed at this daemon: to adjust, or for `Background`.
    [[nodiscard]] Command ctlCommand(const std::vector<std::string>& arguments) const;
    Outcome ctl(const std::vector<std::string>& arguments, std::string_view input = {}) const;
    /// One call on a new connection, as `RpcClient::call`.
    Json call(const std::string& method, const Json& params = Json::object()) const;

    [[nodiscard]] pid_t pid() const;
    [[nodiscard]] std::size_t openDescriptors() const;
    /// Of all its lives.
    [[nodiscard]] std::string log() const;

    /// After `stop` or `kill`; with the same directories.
    void start();
    /// SIGTERM. Returns the exit code.
    int stop();
    /// SIGKILL.
    void kill();
    void restart();

private:
    [[nodiscard]] Command commandWithEnvironment(std::string_view program) const;
    int end(int signal);

    DaemonOptions options_;
    TempDir root_;
    TempDir project_;
    std::optional<Process> process_;
};

/// The runtime that a command of the tests gets unless it names one.
std::string testedRuntime();

/// A TCP port on 127.0.0.1 that is free now.
std::uint16_t freePort();

} // namespace sandboxd::test
