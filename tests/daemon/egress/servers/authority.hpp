#pragma once

#include "tests/support/files.hpp"

#include <memory>
#include <string>

struct ssl_ctx_st;
struct evp_pkey_st;
struct x509_st;

namespace sandboxd::test {

/// A server's key and certificate.
using TlsIdentity = std::shared_ptr<ssl_ctx_st>;

/// A certificate authority that lives as long as a test.
class Authority {
public:
    Authority();

    /// Its certificate, for SSL_CERT_FILE and the like.
    [[nodiscard]] HostPath certificateFile() const { return folder_ / "authority.pem"; }
    /// `names` is as in "DNS:api.test,IP:127.0.0.1".
    [[nodiscard]] TlsIdentity issue(const std::string& names) const;

private:
    TempDir folder_;
    std::shared_ptr<evp_pkey_st> key_;
    std::shared_ptr<x509_st> certificate_;
};

} // namespace sandboxd::test
