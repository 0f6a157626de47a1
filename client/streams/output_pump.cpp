#include "client/streams/output_pump.hpp"

#include "client/output/blocking_write.hpp"
#include "client/streams/pump_buffer.hpp"
#include "common/sys/error.hpp"
#include "common/text/text.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <fmt/format.h>
#include <poll.h>
#include <span>
#include <thread>
#include <unistd.h>

namespace sandboxd::client {
namespace {

/// Returns what was lost, in words.
std::string copyOutput(Fd source, int destination, std::size_t limit, std::string_view name, PumpPause& pause,
                       const OutputTap& tap) {
    const PumpBuffer buffer = newPumpBuffer();
    const std::span block(*buffer);
    std::string lost;
    for (std::size_t room = limit;;) {
        // A destination whose reader has gone reports an error, even with nothing to write.
        std::array<pollfd, 2> watched{{{.fd = source.get(), .events = POLLIN}, {.fd = destination}}};
        TEMP_FAILURE_RETRY(::poll(watched.data(), watched.size(), -1));
        if (watched[1].revents != 0) {
            return lost;
        }
        const ssize_t count = ::read(source.get(), block.data(), block.size());
        if (count < 0 && (errno == EAGAIN || errno == EINTR)) {
            continue;
        }
        if (count <= 0) {
            return lost;
        }
        const std::size_t kept = std::min(static_cast<std::size_t>(count), room);
        room -= kept;
        if (kept < static_cast<std::size_t>(count) && lost.empty()) {
            lost = fmt::format("{} was cut at {}; run without --json to get all of it\n", name, humanBytes(limit));
        }
        const PumpPause::Turn turn(pause);
        if (const int failure = writeBlocking(destination, {block.data(), kept})) {
            return failure == EPIPE ? lost : fmt::format("{}\n", SystemError(failure, "write to", name).what());
        }
        if (tap) {
            tap({block.data(), kept});
        }
    }
}

} // namespace

void startOutputPump(Fd source, Fd destination, std::size_t limit, std::string name, Fd report,
                     std::shared_ptr<PumpPause> pause, OutputTap tap) {
    std::thread([source = std::move(source), destination = std::move(destination), report = std::move(report), limit,
                 name = std::move(name), pause = std::move(pause), tap = std::move(tap)]() mutable {
        (void)writeBlocking(report.get(), copyOutput(std::move(source), destination.get(), limit, name, *pause, tap));
        destination.reset();
        report.reset();
    }).detach();
}

} // namespace sandboxd::client
