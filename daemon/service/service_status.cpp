#include "daemon/service/service_status.hpp"

#include "common/sys/error.hpp"
#include "daemon/loop/log.hpp"
#include "daemon/report/event_hub.hpp"

#include <fmt/format.h>

namespace sandboxd {

void ServiceStatus::enter(ServiceState state, std::optional<std::string> detail) {
    detail_ = std::move(detail);
    if (std::exchange(state_, state) != state) {
        const std::string message = detail_ ? nameOf(state) + ": " + *detail_ : nameOf(state);
        log::info("service {}: {}", id_, message);
        events_.publish({.type = EventType::Health, .service = id_, .message = message, .state = state});
    }
}

void ServiceStatus::settle(std::optional<std::string> failure) {
    failure_ = std::move(failure);
    settled_.set();
}

Task<> ServiceStatus::verdict() {
    co_await settled_.wait();
    if (failure_) {
        throw Error(fmt::format("service \"{}\" is not healthy: {}", id_, *failure_));
    }
}

} // namespace sandboxd
