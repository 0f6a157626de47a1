#include "daemon/relay/sockets.hpp"

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "common/sys/unix_socket.hpp"
#include "daemon/loop/async_fd.hpp"
#include "daemon/loop/waiting.hpp"

#include <algorithm>
#include <cstring>
#include <exception>
#include <fcntl.h>
#include <fmt/format.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>

namespace sandboxd::net {
namespace {

constexpr IpAddress loopbackV4{{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff, 127, 0, 0, 1}};
constexpr IpAddress loopbackV6{{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1}};
constexpr std::chrono::seconds fullBacklogPatience(10);
constexpr int unixSendBufferBytes = 512 << 10;

union SocketAddress {
    sockaddr any;
    sockaddr_in v4;
    sockaddr_in6 v6;
};

SocketAddress socketAddress(const IpAddress& address, std::uint16_t port) {
    SocketAddress result{.v6 = {}};
    if (address.isV4()) {
        result.v4 = {.sin_family = AF_INET, .sin_port = htons(port)};
        std::memcpy(&result.v4.sin_addr, &address.bytes[12], sizeof result.v4.sin_addr);
    } else {
        result.v6 = {.sin6_family = AF_INET6, .sin6_port = htons(port)};
        std::memcpy(&result.v6.sin6_addr, address.bytes.data(), sizeof result.v6.sin6_addr);
    }
    return result;
}

SocketAddress localAddress(int socket) {
    SocketAddress address{.v6 = {}};
    socklen_t size = sizeof address;
    checked(::getsockname(socket, &address.any, &size), "read a socket's address");
    return address;
}

Fd tcpSocket(int family) {
    return Fd(checked(::socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), "make a socket"));
}

int pendingError(int socket) {
    int code = 0;
    socklen_t size = sizeof code;
    checked(::getsockopt(socket, SOL_SOCKET, SO_ERROR, &code, &size), "read a socket's state");
    return code;
}

/// With nobody listening, the kernel may pick the dialled port as the source, and connect the socket to itself.
bool reachedItself(int socket, const IpAddress& address, std::uint16_t port) {
    const SocketAddress local = localAddress(socket);
    return ntohs(local.v4.sin_port) == port && IpAddress::of(&local.any) == address;
}

int bindToLoopback(int socket, std::uint16_t port) {
    const int on = 1;
    const SocketAddress address = socketAddress(loopbackV4, port);
    return ::setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) < 0
               ? -1
               : ::bind(socket, &address.any, sizeof address);
}

} // namespace

Task<Fd> hostSocket(int family) {
    co_return tcpSocket(family);
}

int hostLoopbackError(std::uint16_t port) {
    const Fd socket = tcpSocket(AF_INET);
    return bindToLoopback(socket.get(), port) < 0 ? errno : 0;
}

Fd listenOnLoopback(Fd socket, std::uint16_t port) {
    const std::string name = fmt::format("127.0.0.1:{}", port);
    checked(bindToLoopback(socket.get(), port), "listen on", name);
    checked(::listen(socket.get(), SOMAXCONN), "listen on", name);
    return socket;
}

Fd listenOnHostLoopback(std::uint16_t port) {
    return listenOnLoopback(tcpSocket(AF_INET), port);
}

void stopListening(int socket) {
    ::shutdown(socket, SHUT_RDWR);
}

std::uint16_t localPort(int socket) {
    return ntohs(localAddress(socket).v4.sin_port); // both families keep it in the same place
}

void resetOnClose(int socket) {
    const linger none{.l_onoff = 1, .l_linger = 0};
    ::setsockopt(socket, SOL_SOCKET, SO_LINGER, &none, sizeof none);
}

void tuneForRelay(int socket) {
    const int on = 1;
    if (::setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) < 0) {
        ::setsockopt(socket, SOL_SOCKET, SO_SNDBUF, &unixSendBufferBytes, sizeof unixSendBufferBytes);
    }
}

Task<Fd> dialAddress(Loop& loop, SocketSource source, IpAddress address, std::uint16_t port) {
    const SocketAddress target = socketAddress(address, port);
    Fd socket = co_await source(target.any.sa_family);
    int failure = ::connect(socket.get(), &target.any, sizeof target) < 0 ? errno : 0;
    if (failure == EINPROGRESS) {
        // On loopback the outcome is usually there already.
        if (pollfd outcome{.fd = socket.get(), .events = POLLOUT}; ::poll(&outcome, 1, 0) != 1) {
            AsyncFd connecting(loop, std::move(socket));
            co_await connecting.writable();
            socket = connecting.release();
        }
        failure = pendingError(socket.get());
    }
    if (failure == 0 && reachedItself(socket.get(), address, port)) {
        failure = ECONNREFUSED;
    }
    if (failure != 0) {
        throw SystemError(failure, "connect to", fmt::format("{} port {}", address.text(), port));
    }
    co_return socket;
}

Task<Fd> dialLoopback(Loop& loop, SocketSource source, std::uint16_t port) {
    std::exception_ptr firstFailure;
    for (const IpAddress* address : std::array{&loopbackV4, &loopbackV6}) {
        try {
            Task<Fd> dialling = dialAddress(loop, source, *address, port);
            co_return co_await std::move(dialling);
        } catch (const Error&) {
            firstFailure = firstFailure ? firstFailure : std::current_exception();
        }
    }
    std::rethrow_exception(firstFailure);
}

Task<Fd> dialUnixSocket(Loop& /*loop*/, int directory, std::string name) {
    const Fd file = openBeneath(directory, name, O_PATH);
    if (!S_ISSOCK(statOf(file.get()).st_mode)) {
        throw Error(fmt::format("cannot connect to {}: it is not a socket", name));
    }
    const auto deadline = Clock::now() + fullBacklogPatience;
    for (std::chrono::milliseconds pause(1);; pause = std::min(pause * 2, std::chrono::milliseconds(50))) {
        try {
            co_return connectUnix(procPath(file.get()), SOCK_NONBLOCK);
        } catch (const SystemError& error) {
            if (error.code() != EAGAIN || Clock::now() > deadline) {
                throw SystemError(error.code(), "connect to", name);
            }
        }
        // The server's backlog is full, and a Unix socket has no event for when it no longer is.
        co_await sleepFor(pause);
    }
}

} // namespace sandboxd::net
