#pragma once

#include "daemon/egress/allowlist.hpp"
#include "daemon/egress/uplink_settings.hpp"
#include "daemon/http/connection.hpp"
#include "daemon/http/tls_trust.hpp"

#include <cstdint>
#include <memory>
#include <optional>

namespace sandboxd::net {

enum class Carrying : std::uint8_t { Tunnel, PlainHttp, HttpOverTls };

struct Upstream {
    Destination destination;
    /// For plain HTTP the connection leads to this proxy, and not through it.
    std::optional<CompanyProxy> proxy;
    std::unique_ptr<Connection> connection;
};

/// Connects to destinations that the allowlist has admitted.
class Dialer {
public:
    Dialer(Loop& loop, UplinkSettings settings);

    /// Throws Refusal.
    Task<Upstream> dial(const Destination& destination, Carrying carrying);
    [[nodiscard]] const EgressLimits& limits() const { return settings_.limits; }

private:
    Task<> open(Upstream& upstream, Carrying carrying);
    Task<Fd> dialDirectly(const Destination& destination);
    Task<> tryAddress(const IpAddress& address, std::uint16_t port, Fd& connected);

    Loop& loop_;
    UplinkSettings settings_;
    Resolver resolver_;
    TlsTrust trust_;
};

} // namespace sandboxd::net
