#pragma once

#include "common/json/json.hpp"
#include "common/sys/process.hpp"
#include "tests/support/files.hpp"

#include <string>
#include <vector>

// The real sandboxctl, with the test in the daemon's place: only so can a test choose what happens when.
namespace sandboxd::test {

using Words = std::vector<std::string>;

/// Throws if nothing comes in a generous time.
void awaitReadable(int fd);
std::string readToEnd(int fd);

/// The workload's ends of its three pipes.
struct WorkloadEnds {
    Fd in;
    Fd out;
    Fd err;
};

class ScriptedDaemon {
public:
    ScriptedDaemon();

    [[nodiscard]] const TempDir& home() const { return home_; }
    [[nodiscard]] HostPath socket() const { return home_ / "scripted.sock"; }

    void accept();
    void hangUp() { connection_.reset(); }
    [[nodiscard]] int connection() const { return connection_.get(); }
    /// The next request or notification. Accepts first, if need be.
    Json next();
    void send(Json message, const std::vector<int>& descriptors = {});
    void answer(const Json& result) { send({{"id", 1}, {"result", result}}); }
    /// Sends `run.started`.
    WorkloadEnds start();

private:
    TempDir home_;
    Fd listener_;
    Fd connection_;
};

struct ClientOptions {
    /// An empty file by default.
    int in = -1;
    /// Captured by default.
    int out = -1;
    /// A shell command that runs "$@".
    std::string wrapper;
    bool namesSocket = true;
    HostPath program;
};

class Client {
public:
    Client(const ScriptedDaemon& daemon, const Words& words, const ClientOptions& options = {});

    void signal(int number) const { process_.signal(number); }
    /// The exit code, or minus the signal that it died of.
    int wait();
    [[nodiscard]] std::string out() const;
    [[nodiscard]] std::string err() const;

private:
    Fd out_;
    Fd err_;
    Process process_;
};

} // namespace sandboxd::test
