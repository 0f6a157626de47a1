#include "daemon/egress/transparent_network.hpp"

#include "daemon/egress/egress_session.hpp"
#include "daemon/egress/transparent_names.hpp"
#include "daemon/plan/jail_spec.hpp"
#include "daemon/plan/resolver_inside.hpp"

#include <arpa/inet.h>
#include <arpa/nameser.h>
#include <cstring>
#include <set>

namespace sandboxd::net {
namespace {

Fd boundAsResolver(Fd socket) {
    const sockaddr_in place{
        .sin_family = AF_INET, .sin_port = htons(NS_DEFAULTPORT), .sin_addr = {::inet_addr(resolverInside)}};
    checked(::bind(socket.get(), reinterpret_cast<const sockaddr*>(&place), sizeof place),
            "start the resolver of network.transparent at", resolverInside);
    return socket;
}

Fd listeningAsResolver(Fd socket) {
    socket = boundAsResolver(std::move(socket));
    checked(::listen(socket.get(), SOMAXCONN), "start the resolver of network.transparent at", resolverInside);
    return socket;
}

/// In host order. 0 for IPv6.
std::uint32_t v4NumberOf(const IpAddress& address) {
    std::uint32_t number = 0;
    std::memcpy(&number, &address.bytes[address.bytes.size() - sizeof number], sizeof number);
    return address.isV4() ? ntohl(number) : 0;
}

/// Those that the policy gives, and the web's.
std::set<std::uint16_t> likelyPorts(const NetworkPolicy& network, const std::string& name) {
    std::set<std::uint16_t> ports{80, 443};
    const auto add = [&](const HostRule& rule) {
        if (rule.host == name && rule.port) {
            ports.insert(*rule.port);
        }
    };
    std::ranges::for_each(network.hosts, add);
    for (const Credential& credential : network.credentials) {
        add(credential.url.origin);
    }
    return ports;
}

bool asksForAddress(const DnsQuestion& question) {
    return question.type == ns_t_a || question.type == ns_t_aaaa;
}

} // namespace

TransparentNetwork::TransparentNetwork(const EgressRules& rules, TransparentSockets sockets,
                                       NameListeners::Handler handler)
    : rules_(rules),
      sockets_(std::move(sockets.more)),
      listeners_(rules.loop, std::move(handler)),
      resolver_(rules.loop, boundAsResolver(std::move(sockets.resolverDatagrams)),
                listeningAsResolver(std::move(sockets.resolverStream)),
                [this](DnsQuestion question) { return addressOf(std::move(question)); }) {}

Task<std::optional<std::uint32_t>> TransparentNetwork::addressOf(DnsQuestion question) {
    // Programs ask for the name of their peer's address unbidden, and no policy could allow it.
    if (question.type == ns_t_ptr && question.name.ends_with(".arpa")) {
        co_return std::nullopt;
    }
    HostRule target{.host = question.name};
    try {
        target = parseName(question.name);
        const bool isOwn = target.host == "localhost" || target.host == sandboxHostName;
        if (isOwn && !policyNames(rules_, target.host)) {
            co_return INADDR_LOOPBACK;
        }
        if (!mayResolve(rules_, target.host)) {
            throw refusalOfName(rules_, target);
        }
    } catch (const Refusal& refusal) {
        logRefusedName(question, target.host, refusal);
        co_return std::nullopt;
    }
    const std::uint32_t address = names_.addressFor(target.host, policyNames(rules_, target.host));
    if (!hinted_) {
        const std::set<std::uint16_t> ports = likelyPorts(rules_.network, target.host);
        for (const std::uint16_t port : ports) {
            target.port = port;
            co_await listenFor(address, target);
        }
    }
    co_return address;
}

void TransparentNetwork::logRefusedName(const DnsQuestion& question, const std::string& target,
                                        const Refusal& refusal) {
    // One look-up is a query for each kind of address.
    const std::optional<DnsQuestion> before = std::exchange(lastRefused_, std::nullopt);
    if (before && before->name == question.name && before->type != question.type && asksForAddress(*before) &&
        asksForAddress(question)) {
        return;
    }
    lastRefused_ = question;
    Attempt attempt(rules_.observer, evidence::EgressKind::Dns);
    attempt.aimAt(target);
    attempt.fail(refusal);
}

Task<bool> TransparentNetwork::listenFor(std::uint32_t address, HostRule target) {
    try {
        if (!listeners_.renew(address, target)) {
            Fd socket = co_await sockets_(AF_INET);
            listeners_.open(std::move(socket), address, target);
        }
        co_return true;
    } catch (const Error& error) {
        Attempt attempt(rules_.observer, evidence::EgressKind::Connect);
        attempt.aimAt(toString(target));
        attempt.fail(Refusal(HttpStatus::Unavailable, error.what()));
    }
    co_return false;
}

Task<bool> TransparentNetwork::beforeConnect(IpAddress address, std::uint16_t port) {
    const std::optional<std::string> name = names_.nameAt(v4NumberOf(address));
    if (!name || port == 0) {
        co_return true;
    }
    const HostRule target{.host = *name, .port = port};
    co_return co_await listenFor(v4NumberOf(address), target);
}

void TransparentNetwork::beforeBind(const IpAddress& address, std::uint16_t port) {
    if (address == IpAddress() || (address.isV4() && v4NumberOf(address) == INADDR_ANY)) {
        listeners_.closePort(port);
    }
}

Task<> TransparentNetwork::stop() {
    co_await resolver_.stop();
    co_await listeners_.stop();
}

} // namespace sandboxd::net
