#pragma once

#include "common/sys/file.hpp"
#include "common/sys/process.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/daemon.hpp"

#include <filesystem>
#include <fstream>
#include <random>
#include <string>
#include <vector>

namespace sandboxd::test {

/// An emulated guest on a busy host is very slow.
inline constexpr std::chrono::seconds guestPatience(240);

using Words = std::vector<std::string>;

inline Words operator+(Words first, const Words& second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
}

struct Ran : Outcome {
    Json record;

    [[nodiscard]] std::string text(const char* pointer) const { return record.at(Json::json_pointer(pointer)); }
    [[nodiscard]] std::uint64_t figure(const char* pointer) const { return record.at(Json::json_pointer(pointer)); }
};

/// `sandboxctl run -q ARGUMENTS`, with its record.
inline Ran runRecorded(const Daemon& daemon, const Words& arguments, std::string_view input = {}) {
    const TempDir folder;
    Command command = daemon.ctlCommand(Words{"run", "-q", "--evidence", folder / "record"} + arguments);
    command.input = input;
    command.deadline = guestPatience;
    Ran ran{run(command), {}};
    ran.record = parseJson(readFile(folder / "record", 16 << 20));
    return ran;
}

inline Ran runScript(const Daemon& daemon, const std::string& script, const Words& options = {}) {
    return runRecorded(daemon, options + Words{"--", "sh", "-c", script});
}

/// The options for `default` with these changes.
inline Words under(const Daemon& daemon, const std::string& changes) {
    daemon.policy("changed", "extends: default\n" + changes + "\n");
    return {"-p", "changed"};
}

/// A line of bash on the host, in which `sandboxctl` is aimed at this daemon.
inline Outcome inShell(const Daemon& daemon, const std::string& line) {
    Command command = daemon.ctlCommand({});
    command.words = {"bash", "-c", "PATH=$0:$PATH\n" + line, HostPath(command.words.front()).parent_path()};
    return run(command);
}

/// Whether it is below /usr, where a sandbox finds it too.
inline bool isSystemProgram(const std::string& name) {
    const auto program = findProgram(name);
    return program && std::filesystem::canonical(*program).native().starts_with("/usr/");
}

inline std::uint64_t poolFigure(const Daemon& daemon, const char* name) {
    return daemon.call("daemon.status").at("pool").at(name);
}

inline Json newestRecord(const Daemon& daemon) {
    return parseJson(daemon.ctl({"evidence", "show", "last", "--json"}).out);
}

/// Processes that try to stay behind, and that the host can tell from all others.
class Stragglers {
public:
    static constexpr int count = 3;

    /// A child, a double-forked one and one in a session of its own, all deaf to polite signals.
    [[nodiscard]] std::string script() const {
        return "trap '' TERM HUP INT; s='sleep " + seconds_ + "'; $s & ($s &); (setsid $s &); ";
    }

    [[nodiscard]] int alive() const {
        int found = 0;
        for (const auto& process : std::filesystem::directory_iterator("/proc")) {
            std::ifstream words(process.path() / "cmdline");
            std::string program;
            std::string argument;
            std::getline(std::getline(words, program, '\0'), argument, '\0');
            found += argument == seconds_ ? 1 : 0;
        }
        return found;
    }

    [[nodiscard]] bool appear() const {
        return eventually([this] { return alive() == count; });
    }

    [[nodiscard]] bool vanish() const {
        return eventually([this] { return alive() == 0; });
    }

private:
    std::string seconds_ = "600." + std::to_string(std::random_device()());
};

} // namespace sandboxd::test
