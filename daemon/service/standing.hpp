#pragma once

#include "common/rpc/service_messages.hpp"
#include "daemon/loop/waiting.hpp"

namespace sandboxd {

class EventHub;

/// What is told about a service: its state to the log and to `events`, and a verdict to whoever waits for its health.
class Standing {
public:
    Standing(Loop& loop, EventHub& events, std::string id) : events_(events), id_(std::move(id)), settled_(loop) {}

    [[nodiscard]] rpc::ServiceState state() const { return state_; }
    [[nodiscard]] const std::optional<std::string>& detail() const { return detail_; }
    void enter(rpc::ServiceState state, std::optional<std::string> detail = std::nullopt);

    /// Answers those who wait, and those who come until `unsettle`.
    void settle(std::optional<std::string> failure);
    void unsettle() { settled_.reset(); }
    /// Throws the failure.
    Task<> verdict();

private:
    EventHub& events_;
    std::string id_;
    rpc::ServiceState state_ = rpc::ServiceState::Stopped;
    std::optional<std::string> detail_;
    std::optional<std::string> failure_;
    Latch settled_;
};

} // namespace sandboxd
