#pragma once

#include "common/sys/fd.hpp"
#include "common/sys/path.hpp"
#include "daemon/rpc/instance_lock.hpp"

#include <optional>
#include <sys/types.h>

namespace sandboxd {

/// The socket that the daemon listens on: the one that systemd handed over, else `named`, else the default.
/// Make it before any thread, since it changes the environment and, for a moment, the umask.
class ControlSocket {
public:
    explicit ControlSocket(const std::optional<HostPath>& named);
    ControlSocket(const ControlSocket&) = delete;
    ControlSocket& operator=(const ControlSocket&) = delete;
    /// Removes the file, unless it is systemd's.
    ~ControlSocket();

    [[nodiscard]] const HostPath& path() const { return path_; }
    /// For the `Server`; once.
    Fd takeListener() { return std::move(listener_); }

private:
    Fd listener_;
    HostPath path_;
    InstanceLock lock_;
    std::optional<ino_t> boundInode_;
};

} // namespace sandboxd
