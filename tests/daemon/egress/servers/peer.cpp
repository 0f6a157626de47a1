#include "tests/daemon/egress/servers/peer.hpp"

#include "common/sys/error.hpp"

#include <array>
#include <cerrno>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/ssl.h>
#include <sys/socket.h>
#include <unistd.h>

namespace sandboxd::test {

Peer::Peer(Fd socket) : socket_(std::move(socket)) {
    const timeval patience{.tv_sec = 30};
    const int on = 1;
    ::fcntl(get(), F_SETFL, 0);
    ::setsockopt(get(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    ::setsockopt(get(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    ::setsockopt(get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
}

Peer::Peer(std::uint16_t port) : Peer(Fd(checked(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "make a socket"))) {
    const sockaddr_in address{.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    checked(::connect(get(), reinterpret_cast<const sockaddr*>(&address), sizeof address), "connect");
}

void Peer::acceptTls(ssl_ctx_st* context) {
    tls_.reset(SSL_new(context), SSL_free);
    if (SSL_set_fd(tls_.get(), get()) != 1 || SSL_accept(tls_.get()) != 1) {
        throw Error("the TLS handshake failed");
    }
}

void Peer::send(std::string_view bytes) {
    while (!bytes.empty()) {
        const ssize_t count = tls_ ? SSL_write(tls_.get(), bytes.data(), static_cast<int>(bytes.size()))
                                   : TEMP_FAILURE_RETRY(::send(get(), bytes.data(), bytes.size(), MSG_NOSIGNAL));
        if (count <= 0) {
            throwErrno("send to the peer");
        }
        bytes.remove_prefix(static_cast<std::size_t>(count));
    }
}

void Peer::closeWrite() const {
    ::shutdown(get(), SHUT_WR);
}

bool Peer::fill() {
    std::array<char, 64 << 10> buffer;
    const ssize_t count = tls_ ? SSL_read(tls_.get(), buffer.data(), static_cast<int>(buffer.size()))
                               : TEMP_FAILURE_RETRY(::read(get(), buffer.data(), buffer.size()));
    if (count < 0 && errno == EAGAIN) {
        throw Error("the peer fell silent after: " + unread_.substr(0, 1000));
    }
    unread_.append(buffer.data(), count > 0 ? static_cast<std::size_t>(count) : 0);
    return count > 0;
}

std::string Peer::take(std::size_t count) {
    std::string taken = unread_.substr(0, count);
    unread_.erase(0, count);
    return taken;
}

std::string Peer::readSome() {
    if (unread_.empty()) {
        fill();
    }
    return take(std::string::npos);
}

std::string Peer::read(std::size_t count) {
    while (unread_.size() < count && fill()) {
    }
    return take(count);
}

std::string Peer::readThrough(std::string_view mark) {
    while (unread_.find(mark) == std::string::npos && fill()) {
    }
    const std::size_t at = unread_.find(mark);
    return take(at == std::string::npos ? at : at + mark.size());
}

std::string Peer::readToEnd() {
    return read(std::string::npos);
}

std::string Peer::readHttp() {
    constexpr std::string_view lengthField = "\r\nContent-Length: ";
    std::string head = readThrough("\r\n\r\n");
    if (const std::size_t at = head.find(lengthField); at != std::string::npos) {
        return head + read(std::stoul(head.substr(at + lengthField.size())));
    }
    return head.find("Transfer-Encoding: chunked") == std::string::npos ? head : head + readThrough("0\r\n\r\n");
}

} // namespace sandboxd::test
