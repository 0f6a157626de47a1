#include "daemon/http/tls_trust.hpp"

#include "common/sys/process.hpp"
#include "common/sys/root_certificates.hpp"
#include "daemon/http/tls_session.hpp"

#include <algorithm>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <unistd.h>

namespace sandboxd::net {
namespace {

/// OpenSSL looks only where the distribution that built it keeps its authorities, and the archive runs on others.
void trustSystemRoots(SSL_CTX* context) {
    const auto readable = [](const char* path) { return ::access(path, R_OK) == 0; };
    if (environmentVariable(X509_get_default_cert_file_env()) || readable(X509_get_default_cert_file())) {
        return;
    }
    const auto* list = std::ranges::find_if(systemRootLists, readable);
    if (list != systemRootLists.end() && SSL_CTX_load_verify_file(context, *list) != 1) {
        ERR_clear_error(); // as with OpenSSL's own file: SSL_CERT_DIR may still hold the authority
    }
}

std::shared_ptr<SSL_CTX> makeVerifyingContext() {
    std::shared_ptr<SSL_CTX> context(SSL_CTX_new(TLS_client_method()), SSL_CTX_free);
    tuneTlsContext(context.get());
    if (SSL_CTX_set_default_verify_paths(context.get()) != 1) {
        throwTlsError("set up TLS");
    }
    trustSystemRoots(context.get());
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
