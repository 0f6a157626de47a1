#pragma once

#include "daemon/egress/credential_route.hpp"
#include "daemon/egress/key_blanker.hpp"
#include "daemon/plan/network_plan.hpp"

#include <optional>
#include <span>
#include <string>
#include <vector>

namespace sandboxd::net {

/// Where a request goes. `host` has a port.
struct Origin {
    HostRule host;
    bool tls = false;
};

/// What the rules and the credentials say of one request.
struct Clearance {
    /// The name of the rule that lets it pass, if its host has rules.
    std::optional<std::string> rule;
    /// Those whose keys it gets. Of two for one header, the later wins.
    std::vector<const CredentialRoute*> credentials;
};

/// The hosts of one sandbox to which nothing passes unread: those in `network.rules`, and the origins of the
/// credentials that have no `urlVariable`. It is fixed by the plan, so no answer of the user's changes it.
class ReadHosts {
public:
    /// Throws Error for a key that no header can hold.
    explicit ReadHosts(const NetworkPlan& plan);

    [[nodiscard]] bool includes(const HostRule& target) const;
    [[nodiscard]] bool hasCredentialFor(const HostRule& target) const;
    [[nodiscard]] std::span<const RequestRule> rules() const { return rules_; }

    /// For any request to any host. `request` has a path as its target, which the rules may respell. `own` is the
    /// credential at whose listener it came in, if it did. Throws Refusal.
    Clearance clear(const Origin& origin, HttpHead& request, const CredentialRoute* own) const;
    /// Makes a cleared request the one that the origin gets.
    void rewrite(const Origin& origin, const Clearance& clearance, HttpHead& request) const;
    /// For the responses of `target`, on any path: a key may have been stored by one request, and be read by another.
    [[nodiscard]] KeyBlanker blankerFor(const HostRule& target) const;

private:
    std::vector<RequestRule> rules_;
    /// The shortest path first.
    std::vector<CredentialRoute> credentials_;
};

} // namespace sandboxd::net
