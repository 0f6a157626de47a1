#include "daemon/egress/transparent_names.hpp"

#include "daemon/egress/egress_session.hpp"

#include <algorithm>

namespace sandboxd::net {
namespace {

bool isCalledDirectly(const EgressRules& rules, const std::string& name) {
    return std::ranges::any_of(rules.network.credentials, [&](const Credential& credential) {
        return !credential.urlVariable && credential.url.origin.host == name;
    });
}

} // namespace

HostRule parseName(const std::string& text) {
    HostRule name = parseTarget(text + ":1");
    if (name.isAddress) {
        throw Refusal(HttpStatus::BadRequest, "an address was asked for as a name");
    }
    name.port.reset();
    return name;
}

bool policyNames(const EgressRules& rules, const std::string& name) {
    return std::ranges::count(rules.network.hosts, name, &HostRule::host) != 0 || isCalledDirectly(rules, name);
}

bool mayResolve(const EgressRules& rules, const std::string& name) {
    return rules.network.dns != DnsMode::Disabled && (isCalledDirectly(rules, name) || rules.gate.mayAdmit(name));
}

Refusal refusalOfName(const EgressRules& rules, const HostRule& name) {
    // One that is listed with a port is refused for what is wrong with that entry.
    const auto listed = std::ranges::find(rules.network.hosts, name.host, &HostRule::host);
    try {
        rules.gate.check(listed == rules.network.hosts.end() ? name : *listed);
    } catch (const Refusal& refusal) {
        return refusal;
    }
    return {HttpStatus::Forbidden, "the name is not allowed"};
}

} // namespace sandboxd::net
