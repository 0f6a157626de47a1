#include "daemon/rpc/instance_lock.hpp"

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"

#include <cerrno>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

namespace sandboxd {

InstanceLock InstanceLock::forStateDirectory(const HostPath& directory) {
    ensureOwnDirectory(directory);
    return {directory / "daemon.lock", "the state directory " + directory.native(), "--state-dir"};
}

InstanceLock InstanceLock::forSocket(const HostPath& socket) {
    return {socket.native() + ".lock", "the socket " + socket.native(), "--socket"};
}

InstanceLock::InstanceLock(HostPath file, std::string_view subject, std::string_view flag) : file_(std::move(file)) {
    // A daemon that is leaving may remove the file between our opening and locking it.
    while (!lock_ || statOf(lock_.get()).st_nlink == 0) {
        lock_ = openFile(file_, O_RDWR | O_CREAT | O_NOFOLLOW, 0600);
        if (::flock(lock_.get(), LOCK_EX | LOCK_NB) == 0) {
            continue;
        }
        if (errno != EWOULDBLOCK) {
            throwErrno("lock", file_.native());
        }
        const std::string pid = readAll(lock_.get(), file_.native());
        throw Error(
            fmt::format("another sandboxd ({}) already uses {}", pid.empty() ? "starting" : "pid " + pid, subject),
            fmt::format("stop it, or choose another with {}", flag));
    }
    // The pid serves only that message and shell completion, so a full disk does not keep the daemon from starting.
    const std::string pid = std::to_string(::getpid());
    std::ignore = ::ftruncate(lock_.get(), 0);
    std::ignore = ::write(lock_.get(), pid.data(), pid.size());
}

InstanceLock::~InstanceLock() {
    struct stat status{};
    if (lock_ && ::fstat(lock_.get(), &status) == 0 && status.st_nlink > 0) {
        ::unlink(file_.c_str());
    }
}

} // namespace sandboxd
