#include "tests/client/scripted_daemon.hpp"

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "common/sys/installation.hpp"
#include "common/sys/unix_socket.hpp"
#include "tests/support/command.hpp"

#include <array>
#include <sys/wait.h>
#include <unistd.h>

namespace sandboxd::test {
namespace {

SpawnOptions clientSpawn(const ScriptedDaemon& daemon, const Words& words, const ClientOptions& options, int out,
                         int err) {
    Words command = options.wrapper.empty() ? Words() : Words{"sh", "-c", options.wrapper, "sh"};
    command.push_back(options.program.empty() ? installation::program("sandboxctl") : options.program);
    command.insert(command.end(), words.begin(), words.end());
    const std::string home = daemon.home().path();
    Words environment{"HOME=" + home, "XDG_RUNTIME_DIR=" + home, "PATH=/usr/bin:/bin", "TERM=vt100", "TOKEN=hush",
                      "BAD\xff=1"};
    if (options.namesSocket) {
        environment.push_back("SANDBOXD_SOCKET=" + daemon.socket().native());
    }
    return {.command = command,
            .environment = environment,
            .descriptors = {options.in, options.out < 0 ? out : options.out, err},
            .directory = home,
            .newSession = true};
}

} // namespace

void awaitReadable(int fd) {
    if (!becomesReadable(fd)) {
        throw Error("nothing came within a minute");
    }
}

std::string readToEnd(int fd) {
    std::string bytes;
    std::array<char, 65536> block{};
    for (ssize_t count = 1; count > 0;) {
        awaitReadable(fd);
        count = checked(::read(fd, block.data(), block.size()), "read");
        bytes.append(block.data(), static_cast<std::size_t>(count));
    }
    return bytes;
}

ScriptedDaemon::ScriptedDaemon() : listener_(listenUnix(socket())) {}

void ScriptedDaemon::accept() {
    awaitReadable(listener_.get());
    connection_.reset(checked(::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC), "accept"));
}

Json ScriptedDaemon::next() {
    if (!connection_) {
        accept();
    }
    std::string line;
    for (char byte = 0; byte != '\n'; line += byte) {
        awaitReadable(connection_.get());
        if (::read(connection_.get(), &byte, 1) != 1) {
            throw Error("the client hung up");
        }
    }
    return parseJson(line);
}

void ScriptedDaemon::send(Json message, const std::vector<int>& descriptors) {
    message["jsonrpc"] = "2.0";
    sendWithDescriptors(connection_.get(), dumpJson(message) + '\n', descriptors);
}

WorkloadEnds ScriptedDaemon::start() {
    Pipe in = makePipe();
    Pipe out = makePipe();
    Pipe err = makePipe();
    send({{"method", "run.started"}, {"params", {{"runId", "r1"}}}}, {in.write.get(), out.read.get(), err.read.get()});
    return {std::move(in.read), std::move(out.write), std::move(err.write)};
}

Client::Client(const ScriptedDaemon& daemon, const Words& words, const ClientOptions& options)
    : out_(memoryFile({})),
      err_(memoryFile({})),
      process_(clientSpawn(daemon, words, options, out_.get(), err_.get())) {}

int Client::wait() {
    awaitReadable(process_.pidfd());
    siginfo_t end{};
    ::waitid(P_PID, static_cast<id_t>(process_.pid()), &end, WEXITED | WNOWAIT);
    process_.wait();
    return end.si_code == CLD_EXITED ? end.si_status : -end.si_status;
}

std::string Client::out() const {
    return readFile(procPath(out_.get()), SIZE_MAX);
}

std::string Client::err() const {
    return readFile(procPath(err_.get()));
}

} // namespace sandboxd::test
