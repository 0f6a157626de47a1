#pragma once

#include "common/sys/fd.hpp"
#include "common/sys/path.hpp"

#include <string_view>

namespace sandboxd {

/// Keeps other daemons off a state directory or a socket for as long as this object, or its process, lives.
/// Throws an Error that names the daemon that has it.
class InstanceLock {
public:
    /// Creates the directory if need be.
    static InstanceLock forStateDirectory(const HostPath& directory);
    static InstanceLock forSocket(const HostPath& socket);

    InstanceLock(InstanceLock&&) noexcept = default;
    InstanceLock& operator=(InstanceLock&&) = delete;
    ~InstanceLock();

    /// Tells clients that look for the socket elsewhere where it is.
    void announce(const HostPath& socket) const;

private:
    InstanceLock(HostPath file, std::string_view subject, std::string_view flag);

    HostPath file_;
    Fd lock_;
};

} // namespace sandboxd
