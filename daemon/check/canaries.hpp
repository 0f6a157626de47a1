#pragma once

#include "common/sys/process.hpp"

#include <cstdint>

namespace sandboxd::check {

inline constexpr const char* canaryVariable = "CHECK_CANARY";

HostPath probeProgram();

/// What the probes aim at. It exists for one check, and holds nothing of the user's. Making it blocks.
class Canaries {
public:
    Canaries();

    /// What the file and the process's variable hold.
    [[nodiscard]] const std::string& token() const { return token_; }
    [[nodiscard]] HostPath file() const { return directory_.path / "file"; }
    [[nodiscard]] HostPath socket() const { return directory_.path / "socket"; }
    [[nodiscard]] std::string abstractSocket() const { return '@' + token_; }
    [[nodiscard]] std::uint16_t port() const;
    /// The process answers each request there.
    [[nodiscard]] std::uint16_t webPort() const;
    [[nodiscard]] pid_t process() const { return process_.pid(); }

private:
    struct Directory {
        Directory();
        Directory(const Directory&) = delete;
        Directory& operator=(const Directory&) = delete;
        ~Directory();

        HostPath path;
    };

    Directory directory_;
    std::string token_;
    Fd socket_;
    Fd abstractSocket_;
    Fd listener_;
    Fd webListener_;
    /// The process reads it, and so ends with the daemon.
    Pipe lifeline_;
    Process process_;
};

} // namespace sandboxd::check
