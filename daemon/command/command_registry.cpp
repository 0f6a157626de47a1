#include "daemon/command/command_registry.hpp"

#include "common/sys/error.hpp"

#include <algorithm>
#include <fmt/format.h>

namespace sandboxd {
namespace {

constexpr std::size_t maxCommands = 1024;
constexpr std::size_t maxEndedDetached = 32;
constexpr auto viewerPatience = std::chrono::hours(1);
constexpr const char* daemonStopping = "the daemon is stopping";

/// What "last" may mean: no probe of `check`, no service, and no exec into another run.
bool standsAlone(const Command& command) {
    const evidence::Record& record = command.record();
    return command.recorder()->isLedgered() && (record.sandbox || (!record.service && !record.parentRunId));
}

/// Null if there is none. `commands` has the newest last.
template <typename Commands>
std::shared_ptr<Command> pick(const Commands& commands, const std::string& id) {
    std::shared_ptr<Command> found;
    for (const auto& command : commands) {
        if (id == "last" ? standsAlone(*command) : !id.empty() && command->id().starts_with(id)) {
            if (found && id != "last") {
                throw Error(fmt::format("\"{}\" is the start of more than one run's id", id), "give more of it");
            }
            found = command;
        }
    }
    return found;
}

/// Its reader gets the end of the streams even if the task is cancelled before it has begun.
struct Unflushed {
    explicit Unflushed(std::shared_ptr<Command> ended) : command(std::move(ended)) {}
    Unflushed(Unflushed&&) = default;
    ~Unflushed() {
        if (command) {
            command->abandonOutput();
        }
    }

    std::shared_ptr<Command> command;
};

Task<> flush(Unflushed output) {
    co_await output.command->flushOutput();
}

} // namespace

void CommandRegistry::begin(const std::shared_ptr<Command>& command, Task<> steps) {
    if (stopping_) {
        command->refuse(daemonStopping);
    } else if (live_.size() >= maxCommands) {
        command->refuse(
            fmt::format("the limit of {} sandboxes and execs at once is reached; wait for one to end, or end "
                        "one with: sandboxctl kill ID",
                        maxCommands));
    }
    if (standsAlone(*command)) {
        newest_ = command;
    }
    driving_.spawn(drive(live_.insert(live_.end(), command), std::move(steps)));
}

Task<> CommandRegistry::drive(std::list<std::shared_ptr<Command>>::iterator place, Task<> steps) {
    co_await std::move(steps);
    if ((*place)->detached() != nullptr) {
        endedDetached_.push_back(*place);
        lastDetachedEnd_ = Clock::now();
    }
    if (endedDetached_.size() > maxEndedDetached) {
        endedDetached_.pop_front();
    }
    flushing_.spawn(flush(Unflushed(std::move(*place))));
    live_.erase(place);
}

std::shared_ptr<Command> CommandRegistry::find(const std::string& id) const {
    auto found = pick(live_, id);
    if (!found) {
        throw Error(fmt::format("no sandbox, service or live run is called \"{}\"", id), "see: sandboxctl status");
    }
    return found;
}

std::vector<std::shared_ptr<Command>> CommandRegistry::detached() const {
    std::vector<std::shared_ptr<Command>> commands(endedDetached_.begin(), endedDetached_.end());
    std::ranges::copy_if(live_, std::back_inserter(commands), [](const auto& command) { return command->detached(); });
    return commands;
}

std::shared_ptr<Command> CommandRegistry::findDetached(const std::string& id) const {
    if (auto found = pick(detached(), id)) {
        return found;
    }
    if (pick(live_, id)) {
        throw Error(id + " has a client of its own", "only a command that was started with -d can be attached to");
    }
    throw Error(fmt::format("no detached command is called \"{}\"", id),
                "see: sandboxctl status, or for one that ended a while ago: sandboxctl evidence show ID");
}

std::shared_ptr<Command> CommandRegistry::findDetachedIn(const std::string& sandbox) const {
    auto commands = detached();
    std::erase_if(commands, [&](const auto& command) { return command->record().sandbox != sandbox; });
    if (commands.empty()) {
        throw Error(fmt::format("sandbox \"{}\" has no detached command", sandbox),
                    fmt::format("start one with: sandboxctl exec -d {} -- CMD", sandbox));
    }
    return commands.back();
}

std::shared_ptr<Command> CommandRegistry::newest() const {
    auto command = newest_.lock();
    return command && !command->hasEnded() ? command : nullptr;
}

bool CommandRegistry::awaitsViewer() const {
    return !endedDetached_.empty() && Clock::now() - lastDetachedEnd_ < viewerPatience;
}

void CommandRegistry::forgetEndedIn(const std::string& sandbox) {
    std::erase_if(endedDetached_, [&](const auto& command) { return command->record().sandbox == sandbox; });
}

Task<> CommandRegistry::stop() {
    stopping_ = true;
    for (const auto& command : live_) {
        command->cancel(daemonStopping);
    }
    co_await driving_.join();
    co_await flushing_.stop();
    endedDetached_.clear();
}

} // namespace sandboxd
