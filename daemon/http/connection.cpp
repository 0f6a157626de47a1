#include "daemon/http/connection.hpp"

#include "common/sys/error.hpp"
#include "daemon/http/tls_authority.hpp"
#include "daemon/http/tls_session.hpp"
#include "daemon/http/tls_trust.hpp"
#include "daemon/loop/task_group.hpp"
#include "daemon/relay/sockets.hpp"

#include <array>
#include <poll.h>
#include <sys/socket.h>

namespace sandboxd::net {

Connection::Connection(Loop& loop, Fd socket) : loop_(loop), socket_(loop, std::move(socket)) {
    tuneForRelay(socket_.get());
}

Connection::~Connection() = default;

Task<> Connection::startTls(TlsTrust& trust, const std::string& server) {
    if (!input_.empty()) { // they would later pass for bytes that TLS had protected
        throw Error("bytes arrived ahead of the TLS handshake");
    }
    ssl_ctx_st* context = co_await trust.context();
    tls_ = std::make_unique<TlsSession>(socket_, context);
    co_await tls_->connect(server);
}

Task<> Connection::acceptTlsIfOffered(TlsAuthority& authority, const std::string& host) {
    constexpr char handshakeOpening = 22;
    if (input_.starts_with(handshakeOpening)) {
        tls_ = std::make_unique<TlsSession>(socket_, authority.contextFor(host));
        const std::string early = std::exchange(input_, std::string());
        co_await tls_->accept(early);
    }
}

Task<bool> Connection::readMore() {
    // Shared, so that a waiting connection holds none: no other task runs between a read and the copy below.
    static std::array<char, 64 << 10> shared;
    const std::span<char> buffer(shared);
    input_.shrink_to_fit();
    Task<std::size_t> reading = tls_ ? tls_->read(buffer) : socket_.read(buffer);
    const std::size_t count = co_await std::move(reading);
    input_.append(buffer.data(), count);
    co_return count > 0;
}

Task<bool> Connection::awaitInput() {
    if (!input_.empty()) {
        co_return true;
    }
    co_return co_await readMore();
}

Task<HttpHead> Connection::readHead(HttpMessage kind) {
    parser_ = HttpParser::create(kind);
    parsed_ = 0;
    for (bool open = co_await awaitInput(); open;) {
        const std::size_t before = input_.size();
        std::optional<HttpHead> head = parser_->parseHead(input_);
        parsed_ += before - input_.size();
        if (head) {
            co_return std::move(*head);
        }
        open = co_await readMore();
    }
    throw Error("the connection ended before a whole HTTP header");
}

Task<std::string> Connection::readBody() {
    while (!parser_->done()) {
        const std::size_t before = input_.size();
        std::string piece = parser_->parseBody(input_);
        parsed_ += before - input_.size();
        if (!piece.empty() || parser_->done()) {
            co_return piece;
        }
        if (const bool open = co_await readMore(); !open) {
            parser_->endOfInput();
        }
    }
    co_return std::string();
}

Task<bool> Connection::write(std::string_view bytes) {
    return tls_ ? tls_->writeAll(bytes) : socket_.writeAll(bytes);
}

bool Connection::isQuiet() const {
    pollfd state{.fd = descriptor(), .events = POLLIN};
    return input_.empty() && !(tls_ && tls_->holdsInput()) && ::poll(&state, 1, 0) == 0;
}

void Connection::shutDown(int how) const {
    ::shutdown(descriptor(), how);
}

void Connection::resetOnClose() const {
    net::resetOnClose(descriptor());
}

Task<> Connection::endOutput() {
    if (tls_) {
        co_await tls_->finish();
    }
    shutDown(SHUT_WR);
}

Task<> Connection::drain() {
    co_await endOutput();
    for (bool open = static_cast<bool>(socket_); open;) {
        input_.clear();
        open = co_await readMore();
    }
}

Task<> Connection::copyTo(Connection& receiver, std::uint64_t& delivered) {
    for (bool open = co_await awaitInput(); open;) {
        const std::string piece = std::exchange(input_, std::string());
        if (const bool taken = co_await receiver.write(piece); !taken) {
            break;
        }
        delivered += piece.size();
        open = co_await readMore();
    }
    co_await receiver.endOutput();
}

Task<> Connection::tunnelTo(Connection& server, Traffic& traffic, Screen screen) {
    parser_.reset();
    server.parser_.reset();
    if (tls_ || server.tls_) { // the kernel cannot splice what OpenSSL has to read
        TaskGroup upward(loop_);
        upward.spawn(copyTo(server, traffic.sent));
        co_await withCleanup(server.copyTo(*this, traffic.received), upward.stop());
        co_return;
    }
    relayed_ = socket_.release();
    server.relayed_ = server.socket_.release();
    RelayOpening opening{
        .fromClient = std::move(input_), .fromServer = std::move(server.input_), .screen = std::move(screen)};
    co_await relay(loop_, descriptor(), server.descriptor(), traffic, opening);
}

} // namespace sandboxd::net
