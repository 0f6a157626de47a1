#pragma once

#include "common/sys/fd.hpp"
#include "daemon/loop/task.hpp"
#include "daemon/relay/ip_address.hpp"

#include <cstdint>
#include <functional>
#include <string>

namespace sandboxd::net {

/// Gives a new, non-blocking TCP socket of AF_INET or AF_INET6, which belongs to one network namespace.
using SocketSource = std::function<Task<Fd>(int family)>;

/// The SocketSource of the daemon's own network.
Task<Fd> hostSocket(int family);

/// Makes an AF_INET socket listen on 127.0.0.1. A port in use is a SystemError with EADDRINUSE.
Fd listenOnLoopback(Fd socket, std::uint16_t port);
Fd listenOnHostLoopback(std::uint16_t port);
/// Frees the port at once. Closing alone may not: a child that is being started holds a copy until it calls exec.
void stopListening(int socket);
/// The errno with which listenOnHostLoopback would fail, or 0. It does not listen, so no client can connect meanwhile.
int hostLoopbackError(std::uint16_t port);

/// The port that a TCP socket is bound to.
std::uint16_t localPort(int socket);

/// Makes the peer get ECONNRESET, and not the end of the data.
void resetOnClose(int socket);

/// Turns off TCP's wait for a full segment. A Unix socket, whose buffer never grows by itself, gets a larger one.
void tuneForRelay(int socket);

Task<Fd> dialAddress(Loop& loop, SocketSource source, IpAddress address, std::uint16_t port);

/// Connects to 127.0.0.1, or else ::1, in the namespace of `source`.
Task<Fd> dialLoopback(Loop& loop, SocketSource source, std::uint16_t port);

/// Connects to the socket `name` in a directory that a workload can write. Refuses a link or any other kind of file.
Task<Fd> dialUnixSocket(Loop& loop, int directory, std::string name);

} // namespace sandboxd::net
