#include "client/commands/calls.hpp"
#include "client/commands/command_table.hpp"

#include <fmt/format.h>

namespace sandboxd::client {
namespace {

Tone toneOf(const rpc::Event& event) {
    if (event.type == rpc::EventType::Violation || (event.egress && !event.egress->allowed)) {
        return Tone::Bad;
    }
    return event.type == rpc::EventType::Dropped || event.question || event.exitCode.value_or(0) != 0 ? Tone::Warning
                                                                                                      : Tone::Plain;
}

void showEvent(const rpc::Event& event) {
    print(fmt::format("{}  {}  {}  {}\n", paint(event.timestamp, Tone::Faint),
                      paint(fmt::format("{:9}", nameOf(event.type)), toneOf(event)),
                      paint(event.service.value_or(event.runId.value_or("-")), Tone::Strong),
                      paint(event.message, Tone::Plain)));
}

int followEvents(const Arguments& arguments) {
    Connection daemon = daemonOf(arguments);
    call(daemon, rpc::eventsFollow, {}, [&](const Message& message) {
        if (arguments.json()) {
            printJson(message.body, -1);
        } else {
            showEvent(fromJson<rpc::Event>(message.body));
        }
    });
    return 0;
}

} // namespace

Command eventsCommand() {
    return {.name = "events",
            .summary = "Follow starts, exits, health, egress and violations",
            .details = "Prints one line per event, as text or JSON, until you interrupt it or the daemon stops.",
            .handler = followEvents};
}

} // namespace sandboxd::client
