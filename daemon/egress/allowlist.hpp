#pragma once

#include "common/policy/policy.hpp"
#include "daemon/egress/refusal.hpp"
#include "daemon/relay/ip_address.hpp"

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// Where a workload may connect, as pure functions. Each throws Refusal.
namespace sandboxd::net {

/// Where to connect. `host` is the very string that was matched: nothing parses the request again.
struct Destination {
    std::string host;
    std::uint16_t port = 0;
    bool isAddress = false;
    bool mayBePrivate = false;

    /// "host:port", with brackets around IPv6.
    [[nodiscard]] std::string text() const;
    bool operator==(const Destination&) const = default;
};

/// Reads the `host:port` of a request. The result always has a port.
HostRule parseTarget(std::string_view text, std::optional<std::uint16_t> defaultPort = std::nullopt);

bool isListed(const NetworkPolicy& network, const HostRule& target);
/// For a target that is not. `more` follows the reason.
Refusal unlistedRefusal(const NetworkPolicy& network, const HostRule& target, std::string_view more = {});

/// Holds a target against `network.hosts` and `network.dns`.
Destination admit(const NetworkPolicy& network, const HostRule& target);

/// The same for a target that the policy names elsewhere than in `network.hosts`.
Destination admitConfigured(const NetworkPolicy& network, const HostRule& target);

/// Those of a destination's addresses that may be dialled; at least one. `own` are this host's addresses.
std::vector<IpAddress> passingAddresses(const Destination& destination, std::vector<IpAddress> resolved,
                                        std::span<const IpAddress> own);

} // namespace sandboxd::net
