#include "daemon/rpc/instance_lock.hpp"

#include "common/sys/daemon_note.hpp"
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
        const auto other = DaemonNote::read(file_);
        throw Error(fmt::format("another sandboxd ({}) already uses {}",
                                other ? fmt::format("pid {}", other->pid) : "starting", subject),
                    fmt::format("stop it, or choose another with {}", flag));
    }
    std::ignore = ::ftruncate(lock_.get(), 0);
    announce({});
}

void InstanceLock::announce(const HostPath& socket) const {
    // Unchecked, so that a full disk does not keep the daemon from starting.
    const std::string note = DaemonNote{.pid = ::getpid(), .socket = socket}.text();
    std::ignore = ::pwrite(lock_.get(), note.data(), note.size(), 0);
}

InstanceLock::~InstanceLock() {
    struct stat status{};
    if (lock_ && ::fstat(lock_.get(), &status) == 0 && status.st_nlink > 0) {
        ::unlink(file_.c_str());
    }
}

} // namespace sandboxd
