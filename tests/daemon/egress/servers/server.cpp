#include "tests/daemon/egress/servers/server.hpp"

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"

#include <arpa/inet.h>
#include <cerrno>
#include <csignal>
#include <fmt/format.h>
#include <sys/socket.h>

namespace sandboxd::test {

std::pair<Fd, std::uint16_t> bindFreePort(const std::string& address) {
    Fd socket(checked(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "make a socket"));
    sockaddr_in bound{.sin_family = AF_INET, .sin_addr = {::inet_addr(address.c_str())}};
    socklen_t size = sizeof bound;
    checked(::bind(socket.get(), reinterpret_cast<sockaddr*>(&bound), size), "bind", address);
    checked(::getsockname(socket.get(), reinterpret_cast<sockaddr*>(&bound), &size), "read the port of", address);
    return {std::move(socket), ntohs(bound.sin_port)};
}

Server::Server(Handler handler, TlsIdentity identity, const std::string& address)
    : handler_(std::move(handler)), identity_(std::move(identity)) {
    std::ignore = std::signal(SIGPIPE, SIG_IGN); // OpenSSL writes without MSG_NOSIGNAL
    std::tie(listener_, port_) = bindFreePort(address);
    checked(::listen(listener_.get(), SOMAXCONN), "listen");
    acceptor_ = std::thread([this] { acceptAll(); });
}

Server::~Server() {
    ::shutdown(listener_.get(), SHUT_RDWR);
    acceptor_.join();
    for (const Fd& socket : sockets_) {
        ::shutdown(socket.get(), SHUT_RDWR);
    }
}

std::string Server::at(const std::string& host) const {
    return fmt::format("{}:{}", host, port_);
}

std::size_t Server::connections() const {
    const std::scoped_lock lock(mutex_);
    return sockets_.size();
}

void Server::acceptAll() {
    while (true) {
        Fd socket(::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
        if (socket) {
            const std::scoped_lock lock(mutex_);
            sockets_.push_back(duplicate(socket.get()));
            threads_.emplace_back([this, own = std::move(socket)]() mutable { serve(std::move(own)); });
        } else if (errno == EINVAL) {
            return;
        }
    }
}

void Server::serve(Fd socket) const {
    Peer peer(std::move(socket));
    try {
        if (identity_) {
            peer.acceptTls(identity_.get());
        }
        handler_(peer);
        ::shutdown(peer.get(), SHUT_RDWR);
    } catch (const Error&) { // the test sees a connection that ended early
        ::shutdown(peer.get(), SHUT_RDWR);
    }
}

void echo(Peer& peer) {
    for (std::string bytes = peer.readSome(); !bytes.empty(); bytes = peer.readSome()) {
        peer.send(bytes);
    }
}

std::string httpOk(const std::string& body) {
    return fmt::format("HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n{}", body.size(), body);
}

HttpServer::HttpServer(Answer answer, TlsIdentity identity, const std::string& address)
    : answer_(std::move(answer)), server_([this](Peer& peer) { serve(peer); }, std::move(identity), address) {}

std::vector<std::string> HttpServer::requests() const {
    const std::scoped_lock lock(mutex_);
    return requests_;
}

void HttpServer::serve(Peer& peer) {
    for (std::string request = peer.readHttp(); !request.empty(); request = peer.readHttp()) {
        {
            const std::scoped_lock lock(mutex_);
            requests_.push_back(request);
        }
        peer.send(answer_(request));
    }
}

HttpServer::Answer always(std::string response) {
    return [response = std::move(response)](const std::string&) { return response; };
}

HttpServer::Answer filesOf(HostPath folder) {
    return [folder = std::move(folder)](const std::string& request) -> std::string {
        const std::size_t start = request.find('/') + 1;
        const HostPath file = folder / request.substr(start, request.find(' ', start) - start);
        if (!std::filesystem::exists(file)) {
            return "HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n";
        }
        return httpOk(readFile(file));
    };
}

} // namespace sandboxd::test
