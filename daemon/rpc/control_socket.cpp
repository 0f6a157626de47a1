#include "daemon/rpc/control_socket.hpp"

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "common/sys/scope_exit.hpp"
#include "common/sys/unix_socket.hpp"
#include "common/sys/user_paths.hpp"

#include <cerrno>
#include <cstring>
#include <fcntl.h>
#include <sys/un.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

namespace sandboxd {
namespace {

constexpr const char* mendSocketUnit = "sandboxd.socket must have one ListenStream, with a path";

Fd activatedListener() {
    const int count = ::sd_listen_fds(1);
    if (count == 0) {
        return {};
    }
    if (count != 1 || ::sd_is_socket_unix(SD_LISTEN_FDS_START, SOCK_STREAM, 1, nullptr, 0) <= 0) {
        throw Error("systemd did not hand over one listening Unix socket", mendSocketUnit);
    }
    return Fd(SD_LISTEN_FDS_START);
}

HostPath activatedPath(int listener, const std::optional<HostPath>& named) {
    sockaddr_un address{};
    socklen_t size = sizeof address;
    checked(::getsockname(listener, reinterpret_cast<sockaddr*>(&address), &size), "find the socket's path");
    HostPath path(std::string(address.sun_path, ::strnlen(address.sun_path, sizeof address.sun_path)));
    if (path.empty()) {
        throw Error("systemd handed over an abstract socket, which a sandbox could reach", mendSocketUnit);
    }
    if (std::error_code absent; named && !std::filesystem::equivalent(*named, path, absent)) {
        throw Error("systemd listens on " + path.native() + ", not on " + named->native(),
                    "drop --socket, and set ListenStream in sandboxd.socket");
    }
    return path;
}

HostPath pathToBind(const std::optional<HostPath>& named) {
    if (!named) {
        return user_paths::defaultSocket();
    }
    HostPath path = std::filesystem::absolute(*named);
    if (::access(path.parent_path().c_str(), F_OK) < 0) {
        ensureOwnDirectory(path.parent_path());
    }
    return path;
}

void removeStaleSocket(const HostPath& path) {
    struct stat status{};
    if (::lstat(path.c_str(), &status) < 0) {
        return;
    }
    if (!S_ISSOCK(status.st_mode)) {
        throw Error(path.native() + " exists and is not a socket", "remove it, or choose another with --socket");
    }
    try {
        connectUnix(path, SOCK_NONBLOCK);
    } catch (const SystemError& failure) {
        if (failure.code() != ECONNREFUSED) {
            throw;
        }
        checked(::unlink(path.c_str()), "remove the stale socket", path.native());
        return;
    }
    throw Error("another program listens on " + path.native(),
                "if that is systemd, run: systemctl --user stop sandboxd.socket; or choose another with --socket");
}

/// A chmod after the bind would leave a moment in which others could connect.
Fd listenPrivately(const HostPath& path) {
    const mode_t previous = ::umask(0177);
    const ScopeExit restore([previous] { ::umask(previous); });
    return listenUnix(path);
}

} // namespace

ControlSocket::ControlSocket(const std::optional<HostPath>& named)
    : listener_(activatedListener()),
      path_(listener_ ? activatedPath(listener_.get(), named) : pathToBind(named)),
      lock_(InstanceLock::forSocket(path_)) {
    if (!listener_) {
        removeStaleSocket(path_);
        listener_ = listenPrivately(path_);
        boundInode_ = statOf(openFile(path_, O_PATH).get()).st_ino;
    }
}

ControlSocket::~ControlSocket() {
    struct stat status{};
    if (::lstat(path_.c_str(), &status) == 0 && S_ISSOCK(status.st_mode) && status.st_ino == boundInode_) {
        ::unlink(path_.c_str());
    }
}

} // namespace sandboxd
