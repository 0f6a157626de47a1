#pragma once

#include "common/evidence/record.hpp"
#include "daemon/egress/question.hpp"

namespace sandboxd {

BOOST_DEFINE_ENUM_CLASS(ServiceState, Starting, Healthy, Unhealthy, Restarting, CrashLoop, WaitingForSecrets, Stopping,
                        Stopped, Exited, Failed)

BOOST_DEFINE_ENUM_CLASS(EventType, Start, Exit, Health, Egress, Violation, Dropped, Question)

/// The `event` notification. `Dropped` stands for events that a slow reader missed.
struct Event {
    std::string timestamp;
    EventType type = EventType::Start;
    std::optional<std::string> runId;
    std::optional<std::string> service;
    /// The event in one line.
    std::string message;
    std::optional<evidence::Status> status;
    std::optional<int> exitCode;
    std::optional<ServiceState> state;
    std::optional<evidence::NetworkEvent> egress;
    std::optional<evidence::Violation> violation;
    std::optional<std::uint64_t> dropped;
    std::optional<std::string> sandbox;
    std::optional<net::Question> question;
};
BOOST_DESCRIBE_STRUCT(Event, (),
                      (timestamp, type, runId, service, message, status, exitCode, state, egress, violation, dropped,
                       sandbox, question))

} // namespace sandboxd
