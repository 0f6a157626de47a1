#pragma once

#include "common/sys/error.hpp"

#include <cstdint>
#include <string>
#include <utility>

namespace sandboxd::net {

enum class HttpStatus : std::uint16_t {
    BadRequest = 400,
    Forbidden = 403,
    RequestTimeout = 408,
    BadGateway = 502,
    Unavailable = 503,
    GatewayTimeout = 504,
};

/// Why an attempt to get out got no further. The workload reads `what()`, and so does the evidence.
class Refusal : public Error {
public:
    Refusal(HttpStatus status, const std::string& reason, std::string allowWith = {})
        : Error(reason), status_(status), allowWith_(std::move(allowWith)) {}

    [[nodiscard]] HttpStatus status() const { return status_; }
    /// The policy had no objection.
    [[nodiscard]] bool targetFailed() const {
        return status_ == HttpStatus::BadGateway || status_ == HttpStatus::GatewayTimeout;
    }
    /// The line of policy that would allow it, if any would.
    [[nodiscard]] const std::string& allowWith() const { return allowWith_; }

private:
    HttpStatus status_;
    std::string allowWith_;
};

} // namespace sandboxd::net
