#include "daemon/egress/request_rules.hpp"

#include "common/policy/names.hpp"
#include "common/policy/request_rule.hpp"
#include "common/policy/url_path.hpp"
#include "daemon/egress/refusal.hpp"
#include "daemon/relay/ip_address.hpp"

#include <algorithm>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <optional>
#include <vector>

namespace sandboxd::net {
namespace {

/// A longer path makes no advice that anyone would read.
constexpr std::size_t longestAdvisedPath = 200;

bool coversPort(const RequestRule& rule, const HostRule& target) {
    return !rule.host.port || rule.host.port == target.port;
}

bool meansThisMachine(const HostRule& host) {
    const auto address = IpAddress::parse(host.host);
    return host.host == "localhost" ||
           (address && (address->isLoopback() || address == IpAddress() || address == IpAddress::parse("0.0.0.0")));
}

std::string nameOfRule(std::size_t index) {
    return fmt::format("network.rules[{}]", index);
}

std::optional<std::size_t> matchingRule(std::span<const RequestRule> rules, const HostRule& target,
                                        const std::string& method, std::string_view path) {
    const auto holdsPath = [&](const std::string& prefix) { return startsWithSegments(path, prefix); };
    const auto found = std::ranges::find_if(rules, [&](const RequestRule& rule) {
        return rule.host.host == target.host && coversPort(rule, target) &&
               (rule.methods.empty() || std::ranges::count(rule.methods, method) != 0) &&
               (rule.paths.empty() || std::ranges::any_of(rule.paths, holdsPath));
    });
    return found == rules.end() ? std::nullopt : std::optional<std::size_t>(found - rules.begin());
}

/// A list replaces the one that it extends, so the line repeats the rules that there are.
std::string lineThatAddsRule(std::span<const RequestRule> rules, const RequestRule& added) {
    const std::string& path = added.paths.front();
    if (!isRuleMethod(added.methods.front()) || path.size() > longestAdvisedPath || !isRulePath(path)) {
        return {};
    }
    std::string line = "network: {rules: [";
    for (const RequestRule& rule : rules) {
        line += toFlowText(rule) + ", ";
    }
    return line + toFlowText(added) + "]}";
}

[[noreturn]] void refuseUnmatched(std::span<const RequestRule> rules, const HostRule& target, const std::string& what,
                                  const RequestRule& wanted) {
    std::vector<std::string> own;
    for (std::size_t index = 0; index < rules.size(); ++index) {
        if (rules[index].host.host == target.host) {
            own.push_back(fmt::format("{} allows {}", nameOfRule(index), toString(rules[index])));
        }
    }
    throw Refusal(HttpStatus::Forbidden, fmt::format("no rule allows {}: {}", what, fmt::join(own, "; ")),
                  lineThatAddsRule(rules, wanted));
}

/// git shows the text of a refusal only for its first request, which is a GET, so a push is refused there already.
void refuseDoomedPush(std::span<const RequestRule> rules, const HostRule& target, std::string_view requestTarget) {
    constexpr std::string_view opening = "/info/refs?service=git-receive-pack";
    if (requestTarget.ends_with(opening)) {
        const std::string_view path = pathOf(requestTarget);
        const std::string push = fmt::format("{}/git-receive-pack", path.substr(0, path.rfind("/info/refs")));
        if (!matchingRule(rules, target, "POST", push)) {
            refuseUnmatched(rules, target, "a git push", {target, {"POST"}, {push}});
        }
    }
}

void refuseOtherProtocols(const HttpHead& request) {
    // A client that offers h2c goes on without it.
    const bool upgrades = std::ranges::any_of(listItems(request.find("Upgrade").value_or("")),
                                              [](const std::string& name) { return !equalIgnoringCase(name, "h2c"); });
    if (upgrades || equalIgnoringCase(request.method, "CONNECT")) {
        throw Refusal(HttpStatus::Forbidden, "a host in network.rules gets no tunnel and no upgrade, WebSockets "
                                             "included, since rules cannot check that traffic");
    }
}

} // namespace

bool hasRules(std::span<const RequestRule> rules, const HostRule& target) {
    return std::ranges::any_of(rules, [&](const RequestRule& rule) { return rule.host.host == target.host; });
}

void refuseOtherSpelling(std::span<const RequestRule> rules, const HostRule& target) {
    if (rules.empty() || hasRules(rules, target)) {
        return;
    }
    const auto address = IpAddress::parse(target.host);
    for (const RequestRule& rule : rules) {
        if ((address && address == IpAddress::parse(rule.host.host)) ||
            (meansThisMachine(target) && meansThisMachine(rule.host) && coversPort(rule, target))) {
            throw Refusal(HttpStatus::Forbidden,
                          fmt::format("it is another name for {}, which is in network.rules", toString(rule.host)));
        }
    }
}

std::string applyRules(std::span<const RequestRule> rules, const HostRule& target, HttpHead& request) {
    refuseOtherProtocols(request);
    const std::string_view asked = pathOf(request.target);
    const std::optional<std::string> path = normalUrlPath(asked);
    if (!path) {
        throw Refusal(HttpStatus::Forbidden, "the path is ambiguous, so network.rules cannot check it; write it with "
                                             "no \".\", \"..\" or empty segment, backslash or broken escape");
    }
    request.target.replace(0, asked.size(), *path);
    const auto rule = matchingRule(rules, target, request.method, *path);
    if (!rule) {
        refuseUnmatched(rules, target, "this " + request.method, {target, {request.method}, {*path}});
    }
    refuseDoomedPush(rules, target, request.target);
    dropOverridingFields(request);
    return nameOfRule(*rule);
}

std::string_view pathOf(std::string_view target) {
    return target.substr(0, target.find('?'));
}

void dropOverridingFields(HttpHead& request) {
    for (const char* name :
         {"Forwarded", "X-Forwarded-Host", "X-Forwarded-Server", "X-Forwarded-Prefix", "X-Forwarded-Uri",
          "X-Forwarded-Path", "X-Forwarded-Method", "X-Host", "X-HTTP-Host-Override", "X-Original-Host",
          "X-Original-URL", "X-Original-URI", "X-Original-Method", "X-Override-URL", "X-Rewrite-URL",
          "X-Envoy-Original-Path", "X-HTTP-Method", "X-HTTP-Method-Override", "X-Method-Override"}) {
        request.remove(name);
    }
}

} // namespace sandboxd::net
