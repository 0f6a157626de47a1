#pragma once

#include <map>
#include <memory>
#include <string>

struct evp_pkey_st;
struct ssl_ctx_st;
struct x509_st;

namespace sandboxd::net {

/// A certificate authority that one sandbox trusts. Nothing gives its key out, so it ends with this object.
class TlsAuthority {
public:
    /// The first one in a process takes milliseconds, so make it off the loop. Throws Error.
    TlsAuthority();

    /// In PEM.
    [[nodiscard]] const std::string& certificate() const { return pem_; }
    /// For a server that is `host`, a name or an address, and speaks HTTP/1.1. It is kept, so ask only for hosts
    /// that a policy names.
    ssl_ctx_st* contextFor(const std::string& host);

private:
    std::shared_ptr<evp_pkey_st> key_;
    std::shared_ptr<x509_st> own_;
    std::string pem_;
    std::map<std::string, std::shared_ptr<ssl_ctx_st>> contexts_;
};

} // namespace sandboxd::net
