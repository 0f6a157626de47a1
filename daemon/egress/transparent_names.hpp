#pragma once

#include "common/policy/policy.hpp"
#include "daemon/egress/refusal.hpp"
#include <string>

namespace sandboxd::net {

struct EgressRules;

/// Reads a name that the resolver was asked for. The result has no port. Throws Refusal.
HostRule parseName(const std::string& text);

/// Whether the policy itself has `name`, with any port.
bool policyNames(const EgressRules& rules, const std::string& name);

/// Whether a connection to `name` could be allowed on some port. This only saves the workload a vain connection: each
/// one gets its own verdict.
bool mayResolve(const EgressRules& rules, const std::string& name);

/// For one that may not resolve: why, and what would allow it.
Refusal refusalOfName(const EgressRules& rules, const HostRule& name);

} // namespace sandboxd::net
