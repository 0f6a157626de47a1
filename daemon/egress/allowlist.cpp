#include "daemon/egress/allowlist.hpp"

#include <algorithm>
#include <arpa/inet.h>
#include <fmt/format.h>

namespace sandboxd::net {
namespace {

bool namesAreDisabledFor(const NetworkPolicy& network, const HostRule& target) {
    return !target.isAddress && network.dns == DnsMode::Disabled;
}

/// A list replaces the one that it extends, so the line repeats what is listed already.
std::string lineThatLists(const NetworkPolicy& network, const HostRule& target) {
    std::string hosts;
    for (const HostRule& rule : network.hosts) {
        hosts += fmt::format(R"("{}", )", toString(rule));
    }
    return fmt::format(R"(network: {{hosts: [{}"{}"]{}}})", hosts, toString(target),
                       namesAreDisabledFor(network, target) ? ", dns: allowlist" : "");
}

} // namespace

std::string Destination::text() const {
    return toString(HostRule{.host = host, .isAddress = isAddress, .port = port});
}

HostRule parseTarget(std::string_view text, std::optional<std::uint16_t> defaultPort) {
    HostRule target;
    try {
        target = parseHostRule(text);
    } catch (const Error& error) {
        throw Refusal(HttpStatus::BadRequest, error.what());
    }
    // The C library would dial such a "name" as the address that it spells.
    if (in_addr spelled{}; !target.isAddress && ::inet_aton(target.host.c_str(), &spelled) != 0) {
        throw Refusal(HttpStatus::BadRequest, "the host is a number; write an address as four decimal parts");
    }
    target.port = target.port ? target.port : defaultPort;
    if (!target.port) {
        throw Refusal(HttpStatus::BadRequest, "the target has no port; write it as host:port");
    }
    return target;
}

bool isListed(const NetworkPolicy& network, const HostRule& target) {
    return network.anyHost ||
           std::ranges::any_of(network.hosts, [&](const HostRule& rule) { return covers(rule, target); });
}

Refusal unlistedRefusal(const NetworkPolicy& network, const HostRule& target, std::string_view more) {
    return {HttpStatus::Forbidden, fmt::format("not in network.hosts{}", more), lineThatLists(network, target)};
}

Destination admit(const NetworkPolicy& network, const HostRule& target) {
    if (!isListed(network, target)) {
        throw unlistedRefusal(network, target);
    }
    return admitConfigured(network, target);
}

Destination admitConfigured(const NetworkPolicy& network, const HostRule& target) {
    if (namesAreDisabledFor(network, target)) {
        throw Refusal(HttpStatus::Forbidden, "network.dns is disabled, so only addresses are accepted",
                      "network: {dns: allowlist}");
    }
    return {.host = target.host,
            .port = target.port.value_or(0),
            .isAddress = target.isAddress,
            .mayBePrivate = target.isAddress || target.host == "localhost" || network.allowPrivate};
}

std::vector<IpAddress> passingAddresses(const Destination& destination, std::vector<IpAddress> resolved,
                                        std::span<const IpAddress> own) {
    if (resolved.empty()) {
        throw Refusal(HttpStatus::BadGateway, destination.host + " has no address");
    }
    std::erase_if(resolved,
                  [&](const IpAddress& address) { return !destination.mayBePrivate && !isPublic(address, own); });
    if (resolved.empty()) {
        throw Refusal(HttpStatus::Forbidden, "the name has no public address, and network.allowPrivate is off",
                      "network: {allowPrivate: true}");
    }
    return resolved;
}

} // namespace sandboxd::net
