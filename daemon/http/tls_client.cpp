#include "daemon/http/tls_client.hpp"

#include "common/sys/error.hpp"
#include "daemon/loop/waiting.hpp"
#include "daemon/relay/ip_address.hpp"

#include <fmt/format.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

namespace sandboxd::net {
namespace {

[[noreturn]] void throwTlsError(std::string_view action) {
    const char* reason = ERR_reason_error_string(ERR_peek_last_error());
    throw Error(fmt::format("cannot {}: {}", action, reason != nullptr ? reason : "the connection ended"));
}

std::shared_ptr<SSL_CTX> makeVerifyingContext() {
    std::shared_ptr<SSL_CTX> context(SSL_CTX_new(TLS_client_method()), SSL_CTX_free);
    if (!context || SSL_CTX_set_default_verify_paths(context.get()) != 1 ||
        SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION) != 1) {
        throwTlsError("set up TLS");
    }
    SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER, nullptr);
    SSL_CTX_set_options(context.get(), SSL_OP_NO_RENEGOTIATION);
    SSL_CTX_set_mode(context.get(), SSL_MODE_RELEASE_BUFFERS);
    return context;
}

bool expectServer(SSL* ssl, const std::string& server) {
    if (IpAddress::parse(server)) {
        return X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(ssl), server.c_str()) == 1;
    }
    SSL_set_hostflags(ssl, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
    return SSL_set1_host(ssl, server.c_str()) == 1 && SSL_set_tlsext_host_name(ssl, server.c_str()) == 1;
}

} // namespace

Task<ssl_ctx_st*> TlsTrust::context() {
    if (!context_) {
        if (!reader_) {
            reader_ = std::make_unique<Workers>(1);
        }
        auto readOnce = [this] {
            readersContext_ = readersContext_ ? readersContext_ : makeVerifyingContext();
            return readersContext_;
        };
        context_ = co_await reader_->run(readOnce);
    }
    co_return context_.get();
}

TlsSession::TlsSession(AsyncFd& socket, ssl_ctx_st* context, const std::string& server)
    : socket_(socket), ssl_(SSL_new(context), SSL_free) {
    if (!ssl_ || SSL_set_fd(ssl_.get(), socket.get()) != 1 || !expectServer(ssl_.get(), server)) {
        throwTlsError("set up TLS");
    }
}

Task<bool> TlsSession::awaitRetry(int result) {
    const int lack = SSL_get_error(ssl_.get(), result);
    if (lack == SSL_ERROR_WANT_READ) {
        co_await socket_.readable();
    } else if (lack == SSL_ERROR_WANT_WRITE) {
        co_await socket_.writable();
    }
    co_return lack == SSL_ERROR_WANT_READ || lack == SSL_ERROR_WANT_WRITE;
}

Task<> TlsSession::handshake() {
    for (bool retry = true; retry;) {
        ERR_clear_error(); // all sessions share the thread's queue of errors
        const int result = SSL_connect(ssl_.get());
        if (result == 1) {
            co_return;
        }
        retry = co_await awaitRetry(result);
    }
    if (const long verdict = SSL_get_verify_result(ssl_.get()); verdict != X509_V_OK) {
        throw Error(fmt::format("the server's certificate is refused: {}", X509_verify_cert_error_string(verdict)),
                    "to trust a private authority, start the daemon with SSL_CERT_FILE");
    }
    throwTlsError("agree on TLS with the server");
}

Task<std::size_t> TlsSession::read(std::span<char> buffer) {
    co_await yieldToLoop();
    std::size_t count = 0;
    for (bool retry = true; retry;) {
        ERR_clear_error();
        if (SSL_read_ex(ssl_.get(), buffer.data(), buffer.size(), &count) == 1) {
            co_return count;
        }
        retry = co_await awaitRetry(0);
    }
    co_return 0;
}

Task<bool> TlsSession::writeAll(std::string_view bytes) {
    std::size_t count = 0;
    for (bool retry = true; retry;) {
        ERR_clear_error();
        if (SSL_write_ex(ssl_.get(), bytes.data(), bytes.size(), &count) == 1) {
            co_return true;
        }
        retry = co_await awaitRetry(0);
    }
    co_return false;
}

} // namespace sandboxd::net
