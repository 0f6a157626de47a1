#include "daemon/command/output_stream.hpp"
#include "daemon/loop/waiting.hpp"

#include <array>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

namespace sandboxd {
namespace {

/// More than a terminal holds.
constexpr int terminalBytes = 1 << 20;
/// A process in the background may never fall silent.
constexpr auto settleLimit = std::chrono::seconds(1);

} // namespace

OutputStream::OutputStream(Loop& loop, Fd source, Fd onward, std::optional<std::uint64_t> cap, Tap tap)
    : source_(loop, std::move(source)),
      onward_(onward ? AsyncFd(loop, std::move(onward)) : AsyncFd()),
      cap_(cap),
      tap_(std::move(tap)) {}

bool OutputStream::readOnce() {
    // All streams share it, since it is empty again before the loop turns.
    static std::array<char, 65536> buffer;
    const ssize_t count = ::read(source_.get(), buffer.data(), buffer.size());
    if (count <= 0) {
        if (count == 0 || errno != EAGAIN) {
            source_.close();
        }
        return false;
    }
    const std::uint64_t room = cap_ ? *cap_ - std::min(*cap_, written_) : buffer.size();
    written_ += static_cast<std::uint64_t>(count);
    const std::string_view passed(buffer.data(), std::min(static_cast<std::uint64_t>(count), room));
    tap_(passed);
    if (passed.empty() && readerIsGone()) {
        source_.close();
    } else if (onward_ && undelivered_.empty()) {
        offer(passed);
    } else if (onward_) {
        undelivered_ += passed;
    }
    return true;
}

void OutputStream::offer(std::string_view bytes) {
    const ssize_t count = ::write(onward_.get(), bytes.data(), bytes.size());
    if (count < 0 && errno != EAGAIN) {
        source_.close();
        onward_.close();
        bytes = {};
    }
    undelivered_ = std::string(bytes.substr(static_cast<std::size_t>(std::max<ssize_t>(count, 0))));
}

bool OutputStream::readerIsGone() const {
    pollfd pipe{onward_.get(), 0, 0};
    return ::poll(&pipe, 1, 0) > 0;
}

Task<> OutputStream::deliver() {
    while (!undelivered_.empty()) {
        co_await onward_.writable();
        offer(undelivered_);
    }
}

Task<> OutputStream::pump() {
    while (source_) {
        co_await source_.readable();
        readOnce();
        co_await deliver();
    }
    onward_.close();
}

Fd OutputStream::drain() {
    const int capacity = source_ ? ::fcntl(source_.get(), F_GETPIPE_SZ) : 0;
    const std::uint64_t enough = written_ + static_cast<std::uint64_t>(capacity < 0 ? terminalBytes : capacity);
    while (source_ && written_ < enough && readOnce()) {
    }
    if (undelivered_.empty()) {
        onward_.close();
    }
    return source_ ? source_.release() : Fd();
}

Task<std::uint64_t> OutputStream::settle() {
    const auto holdsMore = [this] {
        pollfd source{source_.get(), POLLIN, 0};
        return source_ && ::poll(&source, 1, 0) > 0;
    };
    for (const auto deadline = Clock::now() + settleLimit; holdsMore() && Clock::now() < deadline;) {
        co_await sleepFor(std::chrono::milliseconds(2));
    }
    co_return std::min(written_, cap_.value_or(written_));
}

Task<> OutputStream::flush() {
    co_await deliver();
    onward_.close();
}

} // namespace sandboxd
