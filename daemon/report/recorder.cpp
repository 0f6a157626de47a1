#include "daemon/report/recorder.hpp"

#include "common/sys/installation.hpp"
#include "common/text/text.hpp"
#include "daemon/launch/jail.hpp"
#include "daemon/report/event_hub.hpp"

#include <algorithm>
#include <fmt/format.h>
#include <sys/utsname.h>

namespace sandboxd {
namespace {

/// For each control, so that one kind of denial cannot crowd out another.
constexpr std::ptrdiff_t maxViolations = 128;
constexpr std::size_t maxNetworkEvents = 1000;

evidence::HostInfo thisHost() {
    utsname names{};
    ::uname(&names);
    return {.os = "linux", .architecture = names.machine, .kernel = names.release};
}

} // namespace

Recorder::Recorder(EventHub& events)
    : events_(events),
      record_{.runId = newId(),
              .timestamp = timestampOf(),
              .host = thisHost(),
              .integrity = {.runnerVersion = std::string(installation::version())}} {}

void Recorder::blank(const std::vector<Secret>& secrets) {
    for (const Secret& secret : secrets) {
        if (std::ranges::count(secrets_, secret.reveal(), &Secret::reveal) == 0) {
            secrets_.push_back(secret);
        }
    }
    redactor_ = evidence::Redactor(secrets_);
}

void Recorder::noteViolation(evidence::Violation violation) {
    std::vector<evidence::Violation>& noted = record_.violations;
    const auto same = std::ranges::find_if(noted, [&](const evidence::Violation& other) {
        return other.control == violation.control && other.target == violation.target;
    });
    if (same != noted.end()) {
        same->count += violation.count;
    } else if (std::ranges::count(noted, violation.control, &evidence::Violation::control) == maxViolations) {
        record_.omitted.violations += violation.count;
    } else {
        publish({.type = EventType::Violation, .message = describeViolation(violation), .violation = violation});
        noted.push_back(std::move(violation));
    }
}

void Recorder::noteDeniedCall(std::string_view name) {
    evidence::Violation violation{Control::Syscalls, "syscall", std::string(name), "denied"};
    if (const auto entry = seccomp::allowEntryFor(name)) {
        violation.allowWith = fmt::format("syscalls: {{allow: [{}]}}", *entry);
    }
    noteViolation(std::move(violation));
}

void Recorder::noteEgress(evidence::NetworkEvent event, const std::string& allowWith) {
    event.target = redactor_.redact(event.target);
    event.reason = redactor_.redact(event.reason);
    if (events_.hasReaders()) {
        publish({.type = EventType::Egress,
                 .message = fmt::format("{} {}: {}", event.allowed ? "allowed" : "refused", event.target, event.reason),
                 .egress = event});
    }
    if (!event.allowed) {
        noteViolation({Control::Network, "connect", event.target, "denied", 1,
                       allowWith.empty() ? std::nullopt : std::optional(redactor_.redact(allowWith))});
    }
    if (record_.networkEvents.size() < maxNetworkEvents) {
        record_.networkEvents.push_back(std::move(event));
    } else {
        ++record_.omitted.networkEvents;
    }
}

void Recorder::publish(Event event) const {
    if (events_.hasReaders()) {
        event.runId = record_.runId;
        event.service = record_.service;
        event.message = redactor_.redact(event.message);
        events_.publish(std::move(event));
    }
}

std::string describeViolation(const evidence::Violation& violation) {
    const std::string times = violation.count == 1 ? "" : fmt::format(" {} times", violation.count);
    std::string text;
    switch (violation.control) {
    case Control::Memory:
        text = fmt::format("out of memory: a process was killed{} at the limit of {}", times, violation.target);
        break;
    case Control::Processes:
        text = fmt::format("a new process or thread was refused{} at the limit of {}", times, violation.target);
        break;
    case Control::Filesystem:
        text = fmt::format("the workspace was full at the limit of {}", violation.target);
        break;
    case Control::Output:
        text = fmt::format("{} was cut at the limit on output", violation.target);
        break;
    case Control::Network:
        text = fmt::format("a connection to {} was refused{}", violation.target, times);
        break;
    default:
        text = fmt::format("the system call {} was denied{}", violation.target, times);
    }
    return violation.allowWith ? fmt::format("{}; the policy allows it with: {}", text, *violation.allowWith) : text;
}

} // namespace sandboxd
