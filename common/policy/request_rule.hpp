#pragma once

#include "common/policy/policy.hpp"

#include <string>
#include <string_view>

namespace sandboxd {

/// Whether a rule can list it, as it is.
bool isRuleMethod(std::string_view method);
bool isRulePath(std::string_view path);

/// "GET, HEAD to example.com:443 under /a, /b"
std::string toString(const RequestRule& rule);
/// As an entry of `network.rules`, in one line.
std::string toFlowText(const RequestRule& rule);

} // namespace sandboxd
