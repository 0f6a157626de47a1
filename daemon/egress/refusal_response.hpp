#pragma once

#include "daemon/egress/refusal.hpp"

#include <string>
#include <string_view>

namespace sandboxd::net {

struct RefusedRequest {
    std::string_view target;
    std::string_view policyId;
    bool keepAlive = false;
    bool headOnly = false;
};

/// The HTTP response that tells a workload why, and which policy would allow it.
std::string refusalResponse(const Refusal& refusal, const RefusedRequest& request);

} // namespace sandboxd::net
