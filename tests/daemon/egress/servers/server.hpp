#pragma once

#include "tests/daemon/egress/servers/authority.hpp"
#include "tests/daemon/egress/servers/peer.hpp"

#include <cstdint>
#include <functional>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

namespace sandboxd::test {

/// A TCP socket bound to a free port of a loopback address. Until it listens, the port refuses connections.
std::pair<Fd, std::uint16_t> bindFreePort(const std::string& address = "127.0.0.1");

/// A server on loopback, with a thread for each connection. Catch2's assertions are not for those threads.
class Server {
public:
    using Handler = std::function<void(Peer&)>;

    explicit Server(Handler handler, TlsIdentity identity = nullptr, const std::string& address = "127.0.0.1");
    Server(const Server&) = delete;
    Server& operator=(const Server&) = delete;
    ~Server();

    [[nodiscard]] std::uint16_t port() const { return port_; }
    /// "HOST:PORT"
    [[nodiscard]] std::string at(const std::string& host = "127.0.0.1") const;
    [[nodiscard]] std::size_t connections() const;

private:
    void acceptAll();
    void serve(Fd socket) const;

    Handler handler_;
    TlsIdentity identity_;
    Fd listener_;
    std::uint16_t port_ = 0;
    mutable std::mutex mutex_;
    std::vector<Fd> sockets_;
    std::vector<std::jthread> threads_;
    std::thread acceptor_;
};

/// Sends back what it reads, to the end.
void echo(Peer& peer);

std::string httpOk(const std::string& body);

/// Keeps each HTTP request as it arrived, and answers it.
class HttpServer {
public:
    using Answer = std::function<std::string(const std::string& request)>;

    explicit HttpServer(Answer answer, TlsIdentity identity = nullptr, const std::string& address = "127.0.0.1");

    [[nodiscard]] const Server* operator->() const { return &server_; }
    [[nodiscard]] std::vector<std::string> requests() const;

private:
    void serve(Peer& peer);

    Answer answer_;
    mutable std::mutex mutex_;
    std::vector<std::string> requests_;
    Server server_;
};

HttpServer::Answer always(std::string response);
/// Answers GET with the files of `folder`.
HttpServer::Answer filesOf(HostPath folder);

} // namespace sandboxd::test
