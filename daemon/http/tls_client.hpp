#pragma once

#include "daemon/loop/async_fd.hpp"
#include "daemon/loop/workers.hpp"

#include <cstddef>
#include <memory>
#include <span>
#include <string_view>

struct ssl_st;
struct ssl_ctx_st;

namespace sandboxd::net {

/// The authorities that the daemon trusts: the system's, or SSL_CERT_FILE and SSL_CERT_DIR. They take megabytes and
/// tens of milliseconds, so they are read on first use, and off the loop.
class TlsTrust {
public:
    Task<ssl_ctx_st*> context();

private:
    std::shared_ptr<ssl_ctx_st> context_;
    std::shared_ptr<ssl_ctx_st> readersContext_;
    std::unique_ptr<Workers> reader_;
};

/// The client's side of TLS on a socket that outlives it. One task may read while another writes.
class TlsSession {
public:
    TlsSession(AsyncFd& socket, ssl_ctx_st* context, const std::string& server);

    /// Throws Error unless the server proves that it is the one named.
    Task<> handshake();
    /// Returns 0 at the end.
    Task<std::size_t> read(std::span<char> buffer);
    /// False if the server is gone.
    Task<bool> writeAll(std::string_view bytes);

private:
    /// Waits for what a call that returned `result` lacked. False if it failed for good.
    Task<bool> awaitRetry(int result);

    AsyncFd& socket_;
    std::unique_ptr<ssl_st, void (*)(ssl_st*)> ssl_;
};

} // namespace sandboxd::net
