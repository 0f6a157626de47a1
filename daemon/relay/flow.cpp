#include "daemon/relay/flow.hpp"

#include <array>
#include <cerrno>
#include <fcntl.h>
#include <sys/socket.h>

namespace sandboxd::net {
namespace {

constexpr ssize_t bulkReadBytes = 16 << 10;
constexpr unsigned spliceFlags = SPLICE_F_MOVE | SPLICE_F_NONBLOCK;

} // namespace

Flow::Flow(PipePool& pipes, int from, int to, std::uint64_t& delivered)
    : pipes_(pipes), from_(from), to_(to), delivered_(delivered) {}

void Flow::start(std::string early, Screen screen) {
    held_ = std::move(early);
    screen_ = std::move(screen);
    screenHeld();
}

void Flow::read() {
    if (bulk_ && !screen_ && spliceIn()) {
        write();
    } else {
        copy();
    }
}

/// When nothing came, a plain read tells why: splice cannot tell the end from TCP's urgent mark.
bool Flow::spliceIn() {
    pipe_ = pipes_.borrow();
    if (!pipe_) {
        return false;
    }
    const ssize_t count = ::splice(from_, nullptr, pipe_->write.get(), nullptr, PipePool::pipeBytes, spliceFlags);
    bulk_ = count >= bulkReadBytes;
    if (count <= 0) {
        pipes_.giveBack(std::move(*pipe_));
        pipe_.reset();
        return false;
    }
    piped_ = static_cast<std::size_t>(count);
    return true;
}

void Flow::copy() {
    static std::array<char, 64 << 10> shared; // only the loop's thread relays
    const ssize_t count = ::recv(from_, shared.data(), shared.size(), MSG_DONTWAIT);
    if (count < 0 && errno == EAGAIN) {
        return;
    }
    if (count <= 0) {
        sourceEnded_ = true;
        screen_ = nullptr; // an opening that was cut short opens nothing
        write();
        return;
    }
    bulk_ = count >= bulkReadBytes;
    const std::string_view bytes(shared.data(), static_cast<std::size_t>(count));
    if (screen_) {
        held_ += bytes;
        screenHeld();
    } else if (const std::size_t sent = send(bytes); sent < bytes.size() && !finished_) {
        held_ = bytes.substr(sent);
    }
}

void Flow::screenHeld() {
    if (screen_ && !screen_(held_)) {
        return;
    }
    screen_ = nullptr;
    write();
}

void Flow::write() {
    if (pipe_) {
        const std::size_t sent = countWritten(::splice(pipe_->read.get(), nullptr, to_, nullptr, piped_, spliceFlags));
        piped_ -= sent;
        if (pipe_ && piped_ == 0) {
            pipes_.giveBack(std::move(*pipe_));
            pipe_.reset();
        }
    } else if (!held_.empty()) {
        held_.erase(0, send(held_));
        if (held_.empty()) {
            held_.shrink_to_fit();
        }
    }
    if (sourceEnded_ && !wantsToWrite()) {
        ::shutdown(to_, SHUT_WR);
        finished_ = true;
    }
}

std::size_t Flow::send(std::string_view bytes) {
    return countWritten(::send(to_, bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL));
}

std::size_t Flow::countWritten(ssize_t result) {
    if (result >= 0) {
        delivered_ += static_cast<std::size_t>(result);
        return static_cast<std::size_t>(result);
    }
    if (errno != EAGAIN) {
        abandon();
    }
    return 0;
}

void Flow::abandon() {
    finished_ = true;
    held_.clear();
    held_.shrink_to_fit();
    piped_ = 0;
    if (pipe_) {
        pipes_.discard(std::move(*pipe_));
        pipe_.reset();
    }
}

} // namespace sandboxd::net
