#pragma once

#include "daemon/egress/company_proxy.hpp"
#include "daemon/egress/resolver.hpp"

#include <chrono>
#include <cstddef>

namespace sandboxd::net {

struct EgressLimits {
    /// For a new connection to begin a request, and for any request to finish its header.
    Clock::duration headTime = std::chrono::seconds(10);
    /// For the look-up, every address, the company proxy and the TLS handshake together.
    Clock::duration dialTime = std::chrono::seconds(30);
    /// For one address, when there is another to try.
    Clock::duration addressTime = std::chrono::seconds(4);
    /// For what a workload sent just before it ended.
    Clock::duration stopTime = std::chrono::milliseconds(500);
    std::size_t connectionsPerSandbox = 512;
};

struct UplinkSettings {
    ProxyVariables proxies;
    LookUp lookUp = lookUpName;
    EgressLimits limits;
};

} // namespace sandboxd::net
