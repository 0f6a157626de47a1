#pragma once

#include "tests/support/daemon.hpp"

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace sandboxd::test {

/// A service directory that holds subject.py, with a port of its own.
class Subject {
public:
    /// `keys` are those of its manifest that differ from: service-isolated, proxy, a health path. "key: ~" drops one.
    explicit Subject(const Daemon& daemon, const std::vector<std::string>& keys = {}, std::string id = "subject");

    void rewrite(const std::vector<std::string>& keys) const;
    /// From now on each life prints these words and exits 3.
    void breakWith(std::string_view words) const;
    void mend() const;

    [[nodiscard]] const TempDir& directory() const { return directory_; }
    [[nodiscard]] std::uint16_t port() const { return port_; }

    [[nodiscard]] Command upCommand(const std::vector<std::string>& options = {}) const;
    Outcome tryUp(const std::vector<std::string>& options = {}) const;
    /// These throw if the command fails.
    void up(const std::vector<std::string>& options = {}) const;
    void down() const;
    void restart() const;
    /// The body, through `service call`.
    std::string call(const std::string& path) const;
    [[nodiscard]] std::string logs() const;

    /// A member of its entry in `service list`: a string as it is, the rest as JSON, and "" if absent.
    [[nodiscard]] std::string info(const std::string& member) const;
    [[nodiscard]] bool reaches(const std::string& state) const;
    /// Whether a later life than the one with this run id comes to be healthy.
    [[nodiscard]] bool outlives(const std::string& runId) const;
    /// A member of each of its records, as in `info`, oldest first.
    [[nodiscard]] std::vector<std::string> recorded(const std::string& pointer) const;

private:
    std::string succeed(const Command& command) const;

    const Daemon& daemon_;
    std::string id_;
    TempDir directory_;
    std::uint16_t port_;
};

using Texts = std::vector<std::string>;

/// A connection to 127.0.0.1, or none if it is refused. A read that outlasts `patience` throws.
Fd connectTo(std::uint16_t port);
Fd listenOn(std::uint16_t port);
std::string receive(int socket, std::size_t count);
/// The body of the answer through a published port.
std::string fetch(std::uint16_t port, const std::string& path);
bool hasVisitor(int listener);

/// Whether some process has this text in its command line.
bool anyProcessMentions(const std::string& text);

} // namespace sandboxd::test
