#include "common/policy/host_rule.hpp"

#include "common/document/document.hpp"

#include <algorithm>
#include <arpa/inet.h>
#include <array>
#include <boost/algorithm/string/case_conv.hpp>
#include <charconv>

namespace sandboxd {
namespace {

std::optional<std::string> normalAddress(int family, const std::string& text) {
    in6_addr address{};
    std::array<char, INET6_ADDRSTRLEN> spelled{};
    if (::inet_pton(family, text.c_str(), &address) != 1) {
        return std::nullopt;
    }
    return ::inet_ntop(family, &address, spelled.data(), spelled.size());
}

std::uint16_t parsePort(std::string_view digits) {
    std::uint16_t port = 0;
    const auto [end, failure] = std::from_chars(digits.data(), digits.data() + digits.size(), port);
    if (failure != std::errc() || end != digits.data() + digits.size() || digits.starts_with('0')) {
        throw Error(document::cited(digits) + " is not a port", "write a number from 1 to 65535");
    }
    return port;
}

void requireHostName(std::string_view name) {
    const auto refuse = [&](const std::string& remedy) {
        throw Error(document::cited(name) + " is not a host name", remedy);
    };
    if (name.size() > 253) {
        refuse("a name has at most 253 characters");
    }
    std::string_view label;
    for (std::size_t start = 0; start <= name.size(); start += label.size() + 1) {
        label = name.substr(start, name.find('.', start) - start);
        if (label.empty() || label.size() > 63 || label.starts_with('-') ||
            label.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_") != std::string_view::npos) {
            refuse("between its dots, a name has 1 to 63 letters, digits and hyphens");
        }
    }
    // A resolver reads "127.1", "0x7f000001" and "010.0.0.1" as addresses, so they must not pass as names.
    const bool isHex = label.starts_with("0x");
    if (label.find_first_not_of(isHex ? "0123456789abcdef" : "0123456789", isHex ? 2 : 0) == std::string_view::npos) {
        refuse("write an IPv4 address as four numbers from 0 to 255, with no leading zeros");
    }
}

void refuseLookalikes(std::string_view text) {
    if (text.find('*') != std::string_view::npos || text.starts_with('.')) {
        throw Error(document::cited(text) + " is a wildcard, which would admit any server that someone sets up under "
                                            "that name, and let data out in the names looked up",
                    "list each host");
    }
    if (text.find_first_of("/@") != std::string_view::npos) {
        throw Error(document::cited(text) + " is a URL or a range, not a host", "write HOST or HOST:PORT alone");
    }
    if (std::ranges::any_of(text, [](unsigned char byte) { return byte <= ' ' || byte > '~'; })) {
        throw Error(document::cited(text) + " holds a space or a character outside ASCII",
                    "write one host, and an international name in its xn-- form");
    }
}

} // namespace

HostRule parseHostRule(std::string_view text) {
    refuseLookalikes(text);
    HostRule rule;
    std::string_view host = text;
    if (const std::size_t colon = text.rfind(':'); colon != std::string_view::npos && !text.ends_with(']')) {
        host = text.substr(0, colon);
        if (host.find(':') != std::string_view::npos && !host.ends_with(']')) {
            throw Error(document::cited(text) + " is not a host", "put an IPv6 address in brackets, as in [::1]:443");
        }
        rule.port = parsePort(text.substr(colon + 1));
    }
    if (host.starts_with('[') && host.ends_with(']')) {
        const auto address = normalAddress(AF_INET6, std::string(host.substr(1, host.size() - 2)));
        if (!address) {
            throw Error(document::cited(host) + " is not an IPv6 address", "write it like [::1], with no zone");
        }
        return {*address, true, rule.port};
    }
    rule.host = host.substr(0, host.size() - (host.ends_with('.') ? 1 : 0));
    boost::to_lower(rule.host);
    rule.isAddress = normalAddress(AF_INET, rule.host) == rule.host;
    if (!rule.isAddress) {
        requireHostName(rule.host);
    }
    return rule;
}

std::string toString(const HostRule& rule) {
    const std::string host = rule.host.find(':') == std::string::npos ? rule.host : '[' + rule.host + ']';
    return rule.port ? host + ':' + std::to_string(*rule.port) : host;
}

bool covers(const HostRule& rule, const HostRule& target) {
    return rule.host == target.host && (!rule.port || rule.port == target.port);
}

bool isRemoteName(const HostRule& rule) {
    return !rule.isAddress && rule.host != "localhost" && !rule.host.ends_with(".localhost");
}

void requireRemoteName(const HostRule& rule) {
    if (!isRemoteName(rule)) {
        throw Error(toString(rule) +
                        " cannot be allowed by an answer: only a name can, and never an address or localhost",
                    "list it in the policy, under network.hosts or network.hostPorts");
    }
}

} // namespace sandboxd
