#include "daemon/sandbox/lives.hpp"

#include "common/sys/error.hpp"

#include <fmt/format.h>

namespace sandboxd {
namespace {

constexpr std::size_t maxLives = 1024;
constexpr const char* daemonStopping = "the daemon is stopping";

} // namespace

void Lives::begin(const std::shared_ptr<Life>& life) {
    std::optional<std::string> refusal;
    if (stopping_) {
        refusal = daemonStopping;
    } else if (live_.size() >= maxLives) {
        refusal = fmt::format("the limit of {} sandboxes and execs at once is reached; wait for one to end, or end "
                              "one with: sandboxctl kill ID",
                              maxLives);
    }
    lives_.spawn(drive(live_.insert(live_.end(), life), std::move(refusal)));
}

Task<> Lives::drive(std::list<std::shared_ptr<Life>>::iterator place, std::optional<std::string> refusal) {
    co_await (*place)->live(std::move(refusal));
    flushes_.spawn(flush(std::move(*place)));
    live_.erase(place);
}

Task<> Lives::flush(std::shared_ptr<Life> life) {
    co_await life->flushOutput();
}

std::shared_ptr<Life> Lives::find(const std::string& id) const {
    std::shared_ptr<Life> found;
    for (const auto& life : live_) {
        const bool isCommand = !life->record().service && !life->record().parentRunId;
        if (id == "last" ? isCommand : !id.empty() && life->id().starts_with(id)) {
            if (found && id != "last") {
                throw Error(fmt::format("\"{}\" is the start of more than one run's id", id), "give more of it");
            }
            found = life;
        }
    }
    if (!found) {
        throw Error(fmt::format("no live run or service is called \"{}\"", id), "see: sandboxctl status");
    }
    return found;
}

Task<> Lives::stop() {
    stopping_ = true;
    for (const auto& life : live_) {
        life->cancel(daemonStopping);
    }
    co_await lives_.join();
    co_await flushes_.stop();
}

} // namespace sandboxd
