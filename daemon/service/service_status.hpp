#pragma once

#include "daemon/loop/waiting.hpp"
#include "daemon/service/service_info.hpp"

namespace sandboxd {

class EventHub;

/// What is told about a service: its state to the log and to `events`, and a verdict to whoever waits for its health.
class ServiceStatus {
public:
    ServiceStatus(Loop& loop, EventHub& events, std::string id) : events_(events), id_(std::move(id)), settled_(loop) {}

    [[nodiscard]] ServiceState state() const { return state_; }
    [[nodiscard]] const std::optional<std::string>& detail() const { return detail_; }
    void enter(ServiceState state, std::optional<std::string> detail = std::nullopt);

    /// Answers those who wait, and those who come until `unsettle`.
    void settle(std::optional<std::string> failure);
    void unsettle() { settled_.reset(); }
    /// Throws the failure.
    Task<> verdict();

private:
    EventHub& events_;
    std::string id_;
    ServiceState state_ = ServiceState::Stopped;
    std::optional<std::string> detail_;
    std::optional<std::string> failure_;
    AsyncEvent settled_;
};

} // namespace sandboxd
