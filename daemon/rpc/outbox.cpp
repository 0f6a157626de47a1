#include "daemon/rpc/outbox.hpp"

#include "common/sys/error.hpp"
#include "common/sys/unix_socket.hpp"
#include "daemon/loop/log.hpp"

#include <sys/socket.h>

namespace sandboxd {
namespace {

constexpr std::size_t outboxFullBytes = 64 << 10;

} // namespace

Outbox::Outbox(Loop& loop, AsyncFd& socket) : socket_(socket), changed_(loop), writer_(loop) {}

bool Outbox::isFull() const {
    return queuedBytes_ >= outboxFullBytes;
}

Task<> Outbox::change() {
    changed_.reset();
    co_await changed_.wait();
}

bool Outbox::push(std::string text, std::vector<Fd> descriptors) {
    if (closed_) {
        return false;
    }
    text += '\n';
    queuedBytes_ += text.size();
    lines_.push_back({.bytes = std::move(text), .descriptors = std::move(descriptors)});
    if (lines_.size() == 1) {
        writeSome();
        if (!lines_.empty()) {
            writer_.spawn(writeRest());
        }
    }
    return !closed_;
}

Task<> Outbox::flushed() {
    return writer_.join();
}

void Outbox::close() {
    closed_ = true;
    lines_.clear();
    queuedBytes_ = 0;
    writer_.cancel();
    changed_.set();
    ::shutdown(socket_.get(), SHUT_WR);
}

void Outbox::writeSome() {
    try {
        while (!lines_.empty()) {
            Line& line = lines_.front();
            std::vector<int> numbers;
            numbers.reserve(line.descriptors.size());
            for (const Fd& descriptor : line.descriptors) {
                numbers.push_back(descriptor.get());
            }
            const auto sent =
                sendWithDescriptors(socket_.get(), std::string_view(line.bytes).substr(line.sent), numbers);
            if (!sent) {
                return;
            }
            line.descriptors.clear();
            line.sent += *sent;
            queuedBytes_ -= *sent;
            changed_.set();
            if (line.sent == line.bytes.size()) {
                lines_.pop_front();
            }
        }
    } catch (const Error& failure) {
        log::debug("a client takes no more answers: {}", failure.what());
        close();
    }
}

Task<> Outbox::writeRest() {
    while (!lines_.empty()) {
        co_await socket_.writable();
        writeSome();
    }
}

} // namespace sandboxd
