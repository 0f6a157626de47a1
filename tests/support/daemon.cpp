#include "tests/support/daemon.hpp"

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "common/sys/installation.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/failure_notes.hpp"
#include "tests/support/rpc_client.hpp"

#include <csignal>
#include <fcntl.h>
#include <limits>
#include <netinet/in.h>
#include <unistd.h>

namespace sandboxd::test {

Daemon::Daemon(DaemonOptions options) : options_(std::move(options)) {
    for (const HostPath& folder : {home(), root_ / "run", root_ / "policies"}) {
        ensureOwnDirectory(folder);
    }
    start();
}

Daemon::~Daemon() {
    try {
        noteOnFailure("the daemon's log:\n" + log());
        // A sanitizer's report of a leak shows only here.
        if (process_ && stop() != 0) {
            FAIL_CHECK("the daemon did not end cleanly:\n" << log());
        }
    } catch (const std::exception& failure) {
        noteOnFailure(failure.what());
    }
}

Command Daemon::commandWithEnvironment(std::string_view program) const {
    Command command{.words = {installation::program(program)},
                    .environment = {{"HOME", home()},
                                    {"XDG_CONFIG_HOME", home() / ".config"},
                                    {"XDG_DATA_HOME", home() / ".local/share"},
                                    {"XDG_STATE_HOME", home() / ".local/state"},
                                    {"XDG_CACHE_HOME", home() / ".cache"},
                                    {"SANDBOXD_SOCKET", socket()},
                                    {"NOTIFY_SOCKET", std::nullopt}}};
    if (!options_.userManager) {
        command.environment["XDG_RUNTIME_DIR"] = root_ / "run";
        command.environment["DBUS_SESSION_BUS_ADDRESS"] = std::nullopt;
    }
    for (const auto& [name, value] : options_.environment) {
        command.environment[name] = value;
    }
    return command;
}

void Daemon::start() {
    Command command = commandWithEnvironment("sandboxd");
    command.words.insert(command.words.end(), {"--socket", socket(), "--state-dir", stateDirectory(), "--policy-dir",
                                               root_ / "policies", "--ready-fd", "3"});
    command.words.insert(command.words.end(), options_.arguments.begin(), options_.arguments.end());
    const Fd output = openFile(root_ / "log", O_WRONLY | O_CREAT | O_APPEND, 0600);
    Pipe ready = makePipe();
    process_.emplace(SpawnOptions{.command = command.words,
                                  .environment = environmentOf(command),
                                  .descriptors = {-1, output.get(), output.get(), ready.write.get()},
                                  .directory = home(),
                                  .newSession = true});
    ready.write.reset();
    if (char byte = 0; !becomesReadable(ready.read.get()) || ::read(ready.read.get(), &byte, 1) != 1) {
        process_.reset();
        throw Error("the daemon did not get ready:\n" + log());
    }
}

int Daemon::end(int signal) {
    if (!process_) {
        throw Error("the daemon is not running");
    }
    process_->signal(signal);
    if (!becomesReadable(process_->pidfd())) {
        throw Error("the daemon did not stop");
    }
    const int exitCode = process_->wait();
    process_.reset();
    return exitCode;
}

int Daemon::stop() {
    return end(SIGTERM);
}

void Daemon::kill() {
    end(SIGKILL);
}

void Daemon::restart() {
    stop();
    start();
}

pid_t Daemon::pid() const {
    if (!process_) {
        throw Error("the daemon is not running");
    }
    return process_->pid();
}

std::size_t Daemon::openDescriptors() const {
    const std::filesystem::directory_iterator entries("/proc/" + std::to_string(pid()) + "/fd");
    return static_cast<std::size_t>(std::distance(entries, {}));
}

std::string Daemon::log() const {
    return readFile(root_ / "log", std::numeric_limits<std::size_t>::max());
}

HostPath Daemon::policy(const std::string& id, std::string_view yaml) const {
    return root_.write("policies/" + id + ".yaml", "id: " + id + '\n' + std::string(yaml));
}

Command Daemon::ctlCommand(const std::vector<std::string>& arguments) const {
    Command command = commandWithEnvironment("sandboxctl");
    command.words.insert(command.words.end(), arguments.begin(), arguments.end());
    command.directory = project_.path();
    return command;
}

Outcome Daemon::ctl(const std::vector<std::string>& arguments, std::string_view input) const {
    Command command = ctlCommand(arguments);
    command.input = input;
    return run(command);
}

Json Daemon::call(const std::string& method, const Json& params) const {
    return RpcClient(socket()).call(method, params);
}

std::string testedRuntime() {
    return environmentVariable("SANDBOXD_RUNTIME").value_or("native");
}

std::uint16_t freePort() {
    const Fd probe(checked(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "make a socket"));
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    checked(::bind(probe.get(), reinterpret_cast<sockaddr*>(&address), size), "find a free port");
    checked(::getsockname(probe.get(), reinterpret_cast<sockaddr*>(&address), &size), "find a free port");
    return ntohs(address.sin_port);
}

} // namespace sandboxd::test
