#include "daemon/http/tls_session.hpp"

#include "common/sys/error.hpp"
#include "daemon/loop/waiting.hpp"
#include "daemon/relay/ip_address.hpp"

#include <fmt/format.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <utility>

namespace sandboxd::net {
namespace {

constexpr std::size_t tlsBatchBytes = 64 << 10;

/// From here on, several records leave in one system call. Only a connection with much to send pays for the buffer.
void batchRecords(SSL* ssl) {
    constexpr long withOverhead = tlsBatchBytes + 1024;
    BIO* socket = SSL_get_wbio(ssl);
    if (BIO_method_type(socket) == BIO_TYPE_BUFFER) {
        return;
    }
    std::unique_ptr<BIO, int (*)(BIO*)> buffer(BIO_new(BIO_f_buffer()), BIO_free);
    if (buffer && BIO_set_write_buffer_size(buffer.get(), withOverhead) == 1 && BIO_up_ref(socket) == 1) {
        SSL_set0_wbio(ssl, BIO_push(buffer.release(), socket));
    }
}

bool expectServer(SSL* ssl, const std::string& server) {
    if (IpAddress::parse(server)) {
        return X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(ssl), server.c_str()) == 1;
    }
    SSL_set_hostflags(ssl, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
    return SSL_set1_host(ssl, server.c_str()) == 1 && SSL_set_tlsext_host_name(ssl, server.c_str()) == 1;
}

} // namespace

void throwTlsError(std::string_view action) {
    const char* reason = ERR_reason_error_string(ERR_peek_last_error());
    throw Error(fmt::format("cannot {}: {}", action, reason != nullptr ? reason : "the connection ended"));
}

void tuneTlsContext(SSL_CTX* context) {
    if (context == nullptr || SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION) != 1) {
        throwTlsError("set up TLS");
    }
    SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION);
    SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);
    // Several records in one system call, and not one in two.
    SSL_CTX_set_read_ahead(context, 1);
    SSL_CTX_set_default_read_buffer_len(context, tlsBatchBytes + 1024);
}

TlsSession::TlsSession(AsyncFd& socket, SSL_CTX* context) : socket_(socket), ssl_(SSL_new(context), SSL_free) {
    if (!ssl_ || SSL_set_fd(ssl_.get(), socket.get()) != 1) {
        throwTlsError("set up TLS");
    }
}

Task<bool> TlsSession::awaitRetry(int result) {
    const int lack = SSL_get_error(ssl_.get(), result);
    if (lack == SSL_ERROR_WANT_READ && std::exchange(readsEarlyBytes_, false)) {
        co_return SSL_set_rfd(ssl_.get(), socket_.get()) == 1;
    }
    if (lack == SSL_ERROR_WANT_READ) {
        co_await socket_.readable();
    } else if (lack == SSL_ERROR_WANT_WRITE) {
        co_await socket_.writable();
    }
    co_return lack == SSL_ERROR_WANT_READ || lack == SSL_ERROR_WANT_WRITE;
}

Task<bool> TlsSession::handshake() {
    for (bool retry = true; retry;) {
        ERR_clear_error(); // all sessions share the thread's queue of errors
        const int result = SSL_do_handshake(ssl_.get());
        if (result == 1) {
            co_return true;
        }
        retry = co_await awaitRetry(result);
    }
    co_return false;
}

Task<> TlsSession::connect(const std::string& server) {
    if (!expectServer(ssl_.get(), server)) {
        throwTlsError("set up TLS");
    }
    SSL_set_connect_state(ssl_.get());
    if (const bool agreed = co_await handshake(); agreed) {
        co_return;
    }
    if (const long verdict = SSL_get_verify_result(ssl_.get()); verdict != X509_V_OK) {
        throw Error(fmt::format("the server's certificate is refused: {}", X509_verify_cert_error_string(verdict)),
                    "to trust a private authority, start the daemon with SSL_CERT_FILE");
    }
    throwTlsError("agree on TLS with the server");
}

Task<> TlsSession::accept(std::string_view early) {
    BIO* held = BIO_new(BIO_s_mem());
    SSL_set0_rbio(ssl_.get(), held);
    if (held == nullptr || BIO_write(held, early.data(), static_cast<int>(early.size())) < 0) {
        throwTlsError("set up TLS");
    }
    readsEarlyBytes_ = true;
    SSL_set_accept_state(ssl_.get());
    if (const bool agreed = co_await handshake(); !agreed) {
        throwTlsError("agree on TLS with the client");
    }
}

Task<std::size_t> TlsSession::read(std::span<char> buffer) {
    co_await yieldToLoop();
    std::size_t filled = 0;
    for (bool retry = true; retry;) {
        ERR_clear_error();
        for (std::size_t count = 0;
             SSL_read_ex(ssl_.get(), buffer.data() + filled, buffer.size() - filled, &count) == 1;) {
            filled += count;
            if (filled == buffer.size() || !holdsInput()) {
                break;
            }
        }
        if (filled > 0) {
            break;
        }
        retry = co_await awaitRetry(0);
    }
    co_return filled;
}

Task<bool> TlsSession::writeAll(std::string_view bytes) {
    if (bytes.size() > SSL3_RT_MAX_PLAIN_LENGTH) {
        batchRecords(ssl_.get());
    }
    ERR_clear_error();
    for (std::size_t count = 0; !bytes.empty() && SSL_write_ex(ssl_.get(), bytes.data(), bytes.size(), &count) != 1;) {
        if (const bool retry = co_await awaitRetry(0); !retry) {
            co_return false;
        }
        ERR_clear_error();
    }
    co_return co_await flush();
}

Task<bool> TlsSession::flush() {
    while (BIO_flush(SSL_get_wbio(ssl_.get())) != 1) {
        if (!BIO_should_write(SSL_get_wbio(ssl_.get()))) {
            co_return false;
        }
        co_await socket_.writable();
    }
    co_return true;
}

Task<> TlsSession::finish() {
    ERR_clear_error();
    while (SSL_is_init_finished(ssl_.get()) == 1 && SSL_shutdown(ssl_.get()) < 0 && SSL_want_write(ssl_.get()) &&
           SSL_get_error(ssl_.get(), -1) == SSL_ERROR_WANT_WRITE) {
        co_await socket_.writable();
        ERR_clear_error();
    }
    co_await flush();
}

bool TlsSession::holdsInput() const {
    return SSL_has_pending(ssl_.get()) == 1;
}

} // namespace sandboxd::net
