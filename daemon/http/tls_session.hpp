#pragma once

#include "daemon/loop/async_fd.hpp"

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>

struct ssl_st;
struct ssl_ctx_st;

namespace sandboxd::net {

/// Throws Error with the reason that OpenSSL gave last.
[[noreturn]] void throwTlsError(std::string_view action);

/// Gives a context the settings that both of our sides share.
void tuneTlsContext(ssl_ctx_st* context);

/// One side of TLS on a socket that outlives it. One task may read while another writes.
class TlsSession {
public:
    TlsSession(AsyncFd& socket, ssl_ctx_st* context);

    /// As the client. Throws Error unless the server proves that it is the one named.
    Task<> connect(const std::string& server);
    /// As the server. `early` is what was read from the socket already. Throws Error.
    Task<> accept(std::string_view early);

    /// All that has arrived and fits. Returns 0 at the end.
    Task<std::size_t> read(std::span<char> buffer);
    /// False if the peer is gone.
    Task<bool> writeAll(std::string_view bytes);
    /// Tells the peer that nothing was cut off.
    Task<> finish();
    /// Whether bytes have left the socket that `read` has not given yet.
    [[nodiscard]] bool holdsInput() const;

private:
    Task<bool> handshake();
    Task<bool> flush();
    /// Waits for what a call that returned `result` lacked. False if it failed for good.
    Task<bool> awaitRetry(int result);

    AsyncFd& socket_;
    std::unique_ptr<ssl_st, void (*)(ssl_st*)> ssl_;
    bool readsEarlyBytes_ = false;
};

} // namespace sandboxd::net
