#include "daemon/http/tls_trust.hpp"

#include "daemon/http/tls_session.hpp"

#include <openssl/ssl.h>

namespace sandboxd::net {
namespace {

std::shared_ptr<SSL_CTX> makeVerifyingContext() {
    std::shared_ptr<SSL_CTX> context(SSL_CTX_new(TLS_client_method()), SSL_CTX_free);
    tuneTlsContext(context.get());
    if (SSL_CTX_set_default_verify_paths(context.get()) != 1) {
        throwTlsError("set up TLS");
    }
    SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER, nullptr);
    return context;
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

} // namespace sandboxd::net
