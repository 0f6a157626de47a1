#include "client/streams/input_pump.hpp"

#include "client/streams/pump_buffer.hpp"
#include "client/streams/terminal.hpp"
#include "common/sys/file.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <fcntl.h>
#include <poll.h>
#include <span>
#include <sys/ioctl.h>
#include <unistd.h>

namespace sandboxd::client {
namespace {

/// Returns false if the pump was stopped first, or the pipe has lost its reader.
bool awaitTurn(pollfd wanted, int pipe, int running, int timeoutMs = -1) {
    std::array<pollfd, 3> watched{{wanted, {.fd = pipe}, {.fd = running}}};
    TEMP_FAILURE_RETRY(::poll(watched.data(), watched.size(), timeoutMs));
    return watched[1].revents == 0 && watched[2].revents == 0;
}

/// What made `source` readable may have been the answer to a question, which is gone once the pause ends.
ssize_t readInTurn(int source, std::span<char> block, PumpPause& pause) {
    const PumpPause::Turn turn(pause);
    if (pollfd ready{.fd = source, .events = POLLIN}; ::poll(&ready, 1, 0) <= 0) {
        errno = EAGAIN;
        return -1;
    }
    return ::read(source, block.data(), block.size());
}

/// Returns how many bytes went into the pipe.
off_t copyInput(int source, Fd pipe, Fd running, const std::shared_ptr<PumpPause>& pause,
                std::optional<KeyWatch> watch) {
    const PumpBuffer buffer = newPumpBuffer();
    const std::span block(*buffer);
    off_t sent = 0;
    while (awaitTurn({.fd = source, .events = POLLIN}, pipe.get(), running.get())) {
        const ssize_t count = readInTurn(source, block, *pause);
        if (count < 0 && (errno == EAGAIN || errno == EINTR)) {
            continue;
        }
        if (count < 0 && errno == EIO && inBackground()) {
            // What was typed is another job's.
            awaitTurn({.fd = -1}, pipe.get(), running.get(), foregroundCheckMs);
            continue;
        }
        if (count <= 0) {
            break;
        }
        std::string_view rest(block.data(), static_cast<std::size_t>(count));
        if (const auto before = watch ? watch->key.find(rest) : std::nullopt) {
            std::ignore = ::write(pipe.get(), rest.data(), *before);
            std::ignore = ::write(watch->pressed.get(), "", 1);
            break;
        }
        while (!rest.empty()) {
            const ssize_t written = ::write(pipe.get(), rest.data(), rest.size());
            if (written >= 0) {
                rest.remove_prefix(static_cast<std::size_t>(written));
                sent += written;
            } else if (errno != EAGAIN ||
                       !awaitTurn({.fd = pipe.get(), .events = POLLOUT}, pipe.get(), running.get())) {
                return sent;
            }
        }
    }
    return sent;
}

} // namespace

InputPump::InputPump(int source, Fd pipe, std::shared_ptr<PumpPause> pause, std::optional<KeyWatch> watch)
    : source_(source) {
    setNonBlocking(pipe.get());
    Pipe running = makePipe();
    running_ = std::move(running.write);
    if (!watch && S_ISREG(statOf(source_).st_mode)) {
        start_ = ::lseek(source_, 0, SEEK_CUR);
        // A read end of our own tells what is left in the pipe after the write end has closed.
        unread_.reset(::open(procPath(pipe.get()).c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
        thread_ = std::thread(
            [this, pause](Fd to, Fd until) { sent_ = copyInput(source_, std::move(to), std::move(until), pause, {}); },
            std::move(pipe), std::move(running.read));
    } else {
        // It cannot be joined: another reader of the source may take what it woke for, and leave it blocked.
        std::thread(copyInput, source_, std::move(pipe), std::move(running.read), std::move(pause), std::move(watch))
            .detach();
    }
}

InputPump::~InputPump() {
    running_.reset();
    if (start_) {
        thread_.join();
        int unread = 0;
        ::ioctl(unread_.get(), FIONREAD, &unread);
        ::lseek(source_, *start_ + std::max<off_t>(0, sent_ - unread), SEEK_SET);
    }
}

} // namespace sandboxd::client
