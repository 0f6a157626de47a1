#pragma once

#include "common/policy/policy.hpp"
#include "common/text/secret.hpp"
#include "daemon/http/http_head.hpp"

#include <string_view>

namespace sandboxd::net {

/// Whether a request's target stays at or below `path`, however a server may decode and normalise it.
bool staysWithin(std::string_view target, std::string_view path);

/// Decides which requests get a credential's key, and adds it. Nothing in a request has a say in where it goes.
class CredentialRoute {
public:
    /// Throws Error for a key that no header can hold.
    CredentialRoute(Credential credential, Secret key);

    [[nodiscard]] const CredentialUrl& url() const { return credential_.url; }
    [[nodiscard]] const Secret& key() const { return key_; }
    /// Whether a request for `path` on the origin, under TLS or not, is one under the URL.
    [[nodiscard]] bool covers(bool tls, std::string_view path) const;
    /// Throws Refusal unless `request` may have the key.
    void check(const HttpHead& request) const;
    void addKey(HttpHead& request) const;

private:
    Credential credential_;
    Secret key_;
};

} // namespace sandboxd::net
