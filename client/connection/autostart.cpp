#include "client/connection/autostart.hpp"

#include "common/sys/daemon_note.hpp"
#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "common/sys/installation.hpp"
#include "common/sys/process.hpp"
#include "common/sys/unix_socket.hpp"
#include "common/sys/user_paths.hpp"

#include <algorithm>
#include <array>
#include <boost/algorithm/string/predicate.hpp>
#include <cerrno>
#include <csignal>
#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/file.h>
#include <tuple>
#include <unistd.h>

namespace sandboxd::client {
namespace {

constexpr int startSeconds = 60;
constexpr int leaveSeconds = 10;
constexpr off_t maxLogBytes = 1 << 20;
constexpr off_t shownLogBytes = 2048;

bool becomesReadable(int fd, int seconds) {
    pollfd wanted{.fd = fd, .events = POLLIN};
    return TEMP_FAILURE_RETRY(::poll(&wanted, 1, seconds * 1000)) > 0;
}

/// The daemon outlives this command, so it must not keep the secrets of the shell that happened to start it.
std::vector<std::string> daemonEnvironment() {
    constexpr std::array<std::string_view, 6> kept{
        "HOME=", "PATH=", "LANG=", "XDG_", "SSL_CERT_", "DBUS_SESSION_BUS_ADDRESS="};
    constexpr std::array<std::string_view, 4> proxies{"http_proxy=", "https_proxy=", "all_proxy=", "no_proxy="};
    constexpr std::string_view runtimeEntry = "XDG_RUNTIME_DIR=";
    std::vector<std::string> entries;
    for (char** next = environ; *next != nullptr; ++next) {
        const std::string_view entry = *next;
        if (std::ranges::any_of(kept, [&](auto start) { return entry.starts_with(start); }) ||
            std::ranges::any_of(proxies, [&](auto start) { return boost::istarts_with(entry, start); })) {
            entries.emplace_back(entry);
        }
    }
    // Without it the daemon would not find systemd, and so would have no cgroups.
    if (const auto runtime = user_paths::runtimeDirectory()) {
        std::erase_if(entries, [&](const std::string& entry) { return entry.starts_with(runtimeEntry); });
        entries.push_back(fmt::format("{}{}", runtimeEntry, runtime->native()));
    }
    return entries;
}

bool startUnit(const HostPath& socket) {
    const HostPath userManager = socket.parent_path().parent_path() / "systemd/private";
    const auto systemctl = findProgram("systemctl");
    return systemctl && ::access(userManager.c_str(), F_OK) == 0 &&
           Process({.command = {*systemctl, "--user", "start", "sandboxd.service"}, .environment = daemonEnvironment()})
                   .wait() == 0;
}

std::string logSince(int log, off_t start) {
    ::lseek(log, std::max(start, statOf(log).st_size - shownLogBytes), SEEK_SET);
    return readAll(log, "the daemon's log");
}

/// Returns once the daemon listens.
pid_t spawnDaemon() {
    const HostPath program = installation::program("sandboxd");
    if (::access(program.c_str(), X_OK) != 0) {
        throw Error(fmt::format("no daemon is running, and {} is missing", program.native()),
                    "install it beside sandboxctl, or name a running daemon with --socket");
    }
    const HostPath logPath = user_paths::defaultStateDirectory() / "daemon.log";
    Fd log;
    try {
        ensureOwnDirectory(logPath.parent_path());
        log = openFile(logPath, O_RDWR | O_CREAT | O_APPEND | O_NOFOLLOW, 0600);
    } catch (const SystemError& failure) {
        throw Error(failure.what(), "set XDG_STATE_HOME to a directory that you can write");
    }
    if (statOf(log.get()).st_size > maxLogBytes) {
        checked(::ftruncate(log.get(), 0), "empty", logPath.native());
    }
    const off_t logStart = statOf(log.get()).st_size;

    Pipe ready = makePipe();
    Process daemon({.command = {program, "--exit-when-idle", "60", "--ready-fd", "3"},
                    .environment = daemonEnvironment(),
                    .descriptors = {-1, log.get(), log.get(), ready.write.get()},
                    .directory = "/",
                    .newSession = true});
    ready.write.reset();
    char byte = 0;
    if (!becomesReadable(ready.read.get(), startSeconds) || ::read(ready.read.get(), &byte, 1) != 1) {
        // It may close the descriptor before it has said why.
        becomesReadable(daemon.pidfd(), leaveSeconds);
        throw Error(fmt::format("the daemon did not start; its log, {}, ends:\n{}", logPath.native(),
                                logSince(log.get(), logStart)));
    }
    daemon.disown();
    return daemon.pid();
}

/// Lets one client at a time start a daemon, and remembers the last that was started.
class StartLock {
public:
    explicit StartLock(const HostPath& socket)
        : file_(openFile(socket.parent_path() / "start.lock", O_RDWR | O_CREAT | O_NOFOLLOW, 0600)) {
        checked(TEMP_FAILURE_RETRY(::flock(file_.get(), LOCK_EX)), "wait for another sandboxctl");
        // A client with another runtime directory has another start.lock. If this fails, starting will say why.
        try {
            ensureOwnDirectory(user_paths::defaultStateDirectory());
            stateDirectory_ = openFile(user_paths::defaultStateDirectory(), O_RDONLY | O_DIRECTORY);
            TEMP_FAILURE_RETRY(::flock(stateDirectory_.get(), LOCK_EX));
        } catch (const Error&) {
            return;
        }
    }

    /// Unchecked, since on a full disk the user needs a daemon to make room with.
    void remember(pid_t daemon) const { std::ignore = ::pwrite(file_.get(), &daemon, sizeof daemon, 0); }

    void awaitEndOfLastDaemon() const {
        pid_t daemon = 0;
        if (::pread(file_.get(), &daemon, sizeof daemon, 0) == sizeof daemon && ::kill(daemon, 0) == 0) {
            try {
                becomesReadable(openPidfd(daemon).get(), leaveSeconds);
            } catch (const SystemError&) {
                return; // it has just gone
            }
        }
    }

private:
    Fd file_;
    Fd stateDirectory_;
};

/// Unlike `connectIfRunning`, it wakes a daemon through systemd's socket.
Fd connectIfAvailable() {
    Fd connection = connectIfRunning(std::nullopt);
    return connection ? std::move(connection) : connectIfListening(user_paths::defaultSocket());
}

} // namespace

Fd connectIfListening(const HostPath& socket) {
    Fd connection;
    try {
        connection = connectUnix(socket);
    } catch (const SystemError& failure) {
        if (failure.code() == ENOENT || failure.code() == ECONNREFUSED) {
            return {};
        }
        throw Error(failure.what(), "check that this is the socket of a daemon of your own");
    }
    if (const uid_t owner = peerOf(connection.get()).uid; owner != ::geteuid()) {
        throw Error(fmt::format("the daemon at {} belongs to user {}", socket.native(), owner),
                    "run sandboxctl as that user, or use a socket of your own");
    }
    return connection;
}

Fd connectIfRunning(const std::optional<HostPath>& named) {
    const auto atSocket = [](const HostPath& socket) {
        return DaemonNote::read(socket.native() + ".lock") ? connectIfListening(socket) : Fd();
    };
    if (named) {
        return atSocket(*named);
    }
    // A socket that the environment leads to comes first. One that is only a guess comes last.
    const bool guessed = !environmentVariable("XDG_RUNTIME_DIR");
    if (Fd connection = guessed ? Fd() : atSocket(user_paths::defaultSocket())) {
        return connection;
    }
    const auto owner = DaemonNote::read(user_paths::defaultStateDirectory() / "daemon.lock");
    if (Fd connection = owner && !owner->socket.empty() ? connectIfListening(owner->socket) : Fd()) {
        return connection;
    }
    return guessed ? atSocket(user_paths::defaultSocket()) : Fd();
}

Fd connectOrStart() {
    if (Fd connection = connectIfAvailable()) {
        return connection;
    }
    const HostPath socket = user_paths::defaultSocket();
    const StartLock lock(socket);
    if (Fd connection = connectIfAvailable()) {
        return connection;
    }
    if (startUnit(socket)) {
        if (Fd connection = connectIfListening(socket)) {
            return connection;
        }
    }
    try {
        lock.remember(spawnDaemon());
    } catch (const Error&) {
        // One that is leaving has closed its socket but still holds the state directory. Or systemd's came first.
        if (Fd connection = connectIfAvailable()) {
            return connection;
        }
        lock.awaitEndOfLastDaemon();
        lock.remember(spawnDaemon());
    }
    return connectIfListening(socket);
}

} // namespace sandboxd::client
