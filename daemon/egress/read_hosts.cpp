#include "daemon/egress/read_hosts.hpp"

#include "common/policy/names.hpp"
#include "daemon/egress/refusal.hpp"
#include "daemon/egress/request_rules.hpp"

#include <algorithm>

namespace sandboxd::net {
namespace {

/// After an upgrade to h2c, requests would pass unseen. Of a host that is read, so they would after most others.
bool mayUpgrade(const HttpHead& request, bool isRead) {
    const std::vector<std::string> protocols = listItems(request.find("Upgrade").value_or(""));
    return std::ranges::all_of(protocols, [&](const std::string& protocol) {
        return isRead ? equalIgnoringCase(protocol, "websocket") : !equalIgnoringCase(protocol, "h2c");
    });
}

bool hasSecondHost(const HttpHead& request) {
    return std::ranges::count_if(request.fields,
                                 [](const HttpField& field) { return equalIgnoringCase(field.name, "Host"); }) > 1;
}

} // namespace

ReadHosts::ReadHosts(const NetworkPlan& plan) : rules_(plan.policy.rules) {
    for (const CredentialPlan& planned : plan.credentials) {
        if (!planned.credential.urlVariable) {
            credentials_.emplace_back(planned.credential, planned.key);
        }
    }
    std::ranges::stable_sort(credentials_, {}, [](const CredentialRoute& route) { return route.url().path.size(); });
}

bool ReadHosts::includes(const HostRule& target) const {
    return hasRules(rules_, target) || hasCredentialFor(target);
}

bool ReadHosts::hasCredentialFor(const HostRule& target) const {
    return std::ranges::any_of(credentials_,
                               [&](const CredentialRoute& route) { return route.url().origin == target; });
}

Clearance ReadHosts::clear(const Origin& origin, HttpHead& request, const CredentialRoute* own) const {
    Clearance clearance;
    refuseOtherSpelling(rules_, origin.host);
    if (includes(origin.host) && hasSecondHost(request)) {
        throw Refusal(HttpStatus::BadRequest, "the request has more than one Host header");
    }
    if (hasRules(rules_, origin.host)) {
        clearance.rule = applyRules(rules_, origin.host, request);
    }
    for (const CredentialRoute& route : credentials_) {
        if (own == nullptr && route.url().origin == origin.host && route.covers(origin.tls, request.target)) {
            clearance.credentials.push_back(&route);
        }
    }
    if (own != nullptr) {
        clearance.credentials.push_back(own);
    }
    for (const CredentialRoute* route : clearance.credentials) {
        route->check(request);
    }
    return clearance;
}

void ReadHosts::rewrite(const Origin& origin, const Clearance& clearance, HttpHead& request) const {
    request.removeHopByHop(mayUpgrade(request, includes(origin.host) || !clearance.credentials.empty()));
    // A server that leaves a body unread takes it for the next request, which no rule would have seen.
    if (clearance.rule && (request.chunked || request.contentLength.value_or(0) > 0)) {
        request.set("Connection", "close");
    }
    if (hasCredentialFor(origin.host)) { // a key in a compressed body could not be blanked
        request.set("Accept-Encoding", "identity");
    }
    for (const CredentialRoute* route : clearance.credentials) {
        route->addKey(request);
    }
    HostRule host = origin.host;
    if (host.port == (origin.tls ? 443 : 80)) {
        host.port.reset();
    }
    request.set("Host", toString(host));
}

KeyBlanker ReadHosts::blankerFor(const HostRule& target) const {
    KeyBlanker blanker;
    for (const CredentialRoute& route : credentials_) {
        if (route.url().origin == target) {
            blanker.add(route.key());
        }
    }
    return blanker;
}

} // namespace sandboxd::net
