#pragma once

#include "common/text/secret.hpp"
#include "daemon/egress/allowlist.hpp"

#include <optional>
#include <string>

namespace sandboxd::net {

/// The daemon's own HTTPS_PROXY, HTTP_PROXY and NO_PROXY. Empty means unset.
struct ProxyVariables {
    Secret httpsProxy;
    Secret httpProxy;
    std::string noProxy;

    /// The lower-case name wins, as it does for curl.
    static ProxyVariables fromEnvironment();
};

struct CompanyProxy {
    Destination address;
    /// The value of Proxy-Authorization.
    std::optional<Secret> authorization;
};

/// The proxy that leads to `destination`; none to go directly. Throws Error if its variable cannot be read, since
/// going around it would be a guess.
std::optional<CompanyProxy> companyProxyFor(const ProxyVariables& variables, const Destination& destination,
                                            bool plainHttp);

} // namespace sandboxd::net
