#pragma once

#include "common/sys/process.hpp"

#include <chrono>
#include <functional>
#include <iosfwd>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sandboxd::test {

/// Long enough for a busy machine. Only a failing test waits it out.
inline constexpr std::chrono::seconds patience(60);

struct Command {
    std::vector<std::string> words;
    std::string input;
    /// Set on top of the test's own variables. One without a value is removed.
    std::map<std::string, std::optional<std::string>> environment;
    std::optional<HostPath> directory;
    /// For each wait. Past it an Error is thrown, with the output so far.
    std::chrono::seconds deadline = patience;
};

struct Outcome {
    /// 128+N for signal N.
    int exitCode = 0;
    std::string out;
    std::string err;
};

/// For CAPTURE and INFO.
std::ostream& operator<<(std::ostream& stream, const Outcome& outcome);

/// A program that runs beside the test, on pipes and in a session of its own. It is killed if it outlives this object.
class Background {
public:
    /// Its stdin stays open until `closeInput` or `wait`.
    explicit Background(const Command& command);

    [[nodiscard]] pid_t pid() const { return process_.pid(); }
    void signal(int number) const { process_.signal(number); }

    /// Input is delivered during the waits, and at once as far as the pipe takes it.
    void write(std::string_view bytes);
    void closeInput();

    /// Waits until stdout holds `text`, and returns all of it so far. Throws if the program ends first.
    std::string readUntil(std::string_view text);
    std::string readErrorsUntil(std::string_view text);
    /// Waits for the program, but not for children that it left behind.
    Outcome wait();

private:
    struct Pipes;
    Background(const Command& command, Pipes pipes);

    void pumpUntil(const std::function<bool()>& done, std::string_view awaited);
    void feed();

    std::string name_;
    std::chrono::seconds deadline_;
    Process process_;
    Fd in_;
    Fd out_;
    Fd err_;
    std::string unsent_;
    bool inputEnds_ = false;
    bool ended_ = false;
    Outcome outcome_;
};

/// Runs it to its end. What it printed is shown if the test fails.
Outcome run(const Command& command);

/// "NAME=value" entries: the test's own variables with the command's changes.
std::vector<std::string> environmentOf(const Command& command);

/// Whether `condition` comes to hold before the deadline.
[[nodiscard]] bool eventually(const std::function<bool()>& condition, std::chrono::seconds deadline = patience);

/// Whether `fd` can be read, or has ended, before the deadline.
[[nodiscard]] bool becomesReadable(int fd, std::chrono::seconds deadline = patience);

} // namespace sandboxd::test
