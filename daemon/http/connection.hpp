#pragma once

#include "daemon/http/http_parser.hpp"
#include "daemon/loop/async_fd.hpp"
#include "daemon/relay/relay.hpp"

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace sandboxd::net {

class TlsAuthority;
class TlsSession;
class TlsTrust;

/// A socket that speaks HTTP, under TLS or not, until it may become one end of a tunnel. One task may read while
/// another writes.
class Connection {
public:
    Connection(Loop& loop, Fd socket);
    Connection(const Connection&) = delete;
    Connection& operator=(const Connection&) = delete;
    ~Connection();

    Task<> startTls(TlsTrust& trust, const std::string& server);
    /// If what `awaitInput` found opens TLS, answers it as `host`. Throws Error.
    Task<> acceptTlsIfOffered(TlsAuthority& authority, const std::string& host);
    [[nodiscard]] bool hasTls() const { return tls_ != nullptr; }

    /// Waits until there is something to parse. False at the end.
    Task<bool> awaitInput();
    /// Begins the next message. Throws Error, as `readBody` does.
    Task<HttpHead> readHead(HttpMessage kind);
    /// The next piece of the body; empty at its end.
    Task<std::string> readBody();
    [[nodiscard]] bool messageIsRead() const { return parser_ && parser_->done(); }
    /// How many bytes of the current message were parsed since the last call.
    std::uint64_t takeParsedCount() { return std::exchange(parsed_, 0); }

    /// False if the peer is gone.
    Task<bool> write(std::string_view bytes);

    /// Whether the peer has neither closed nor spoken out of turn.
    [[nodiscard]] bool isQuiet() const;
    Task<> hungUp() { return socket_.hungUp(); }
    /// `how` is as for shutdown(2).
    void shutDown(int how) const;
    void resetOnClose() const;
    /// Says that nothing more comes, and reads to the end: closing on unread bytes would destroy our last answer.
    Task<> drain();

    /// Joins this client to `server` for the rest of their lives.
    Task<> tunnelTo(Connection& server, Traffic& traffic, Screen screen);

private:
    Task<bool> readMore();
    Task<> endOutput();
    Task<> copyTo(Connection& receiver, std::uint64_t& delivered);
    [[nodiscard]] int descriptor() const { return socket_ ? socket_.get() : relayed_.get(); }

    Loop& loop_;
    AsyncFd socket_;
    /// Takes over from `socket_`, so that Asio is not woken by what the relay handles.
    Fd relayed_;
    std::unique_ptr<TlsSession> tls_;
    std::string input_;
    std::unique_ptr<HttpParser> parser_;
    std::uint64_t parsed_ = 0;
};

} // namespace sandboxd::net
