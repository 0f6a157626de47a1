#pragma once

#include "common/policy/policy.hpp"
#include "daemon/http/http_head.hpp"

#include <span>
#include <string>
#include <string_view>

// `network.rules`, as pure functions. A target always has a port.
namespace sandboxd::net {

/// Whether a rule names the target's host. The port does not count: no port of such a host is left unread.
bool hasRules(std::span<const RequestRule> rules, const HostRule& target);

/// Throws Refusal for a target without rules that is another name for one that has them.
void refuseOtherSpelling(std::span<const RequestRule> rules, const HostRule& target);

/// Makes `request`, whose target is a path, the one that the host gets, and returns the name of the rule that lets
/// it pass. Throws Refusal.
std::string applyRules(std::span<const RequestRule> rules, const HostRule& target, HttpHead& request);

/// A request's target without its query.
std::string_view pathOf(std::string_view target);

/// With these, a front server or framework would take another host, path or method than the one checked.
void dropOverridingFields(HttpHead& request);

} // namespace sandboxd::net
