#include "daemon/loop/async_fd.hpp"

#include "common/sys/error.hpp"
#include "daemon/loop/waiting.hpp"

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <sys/socket.h>
#include <unistd.h>

namespace sandboxd {

struct AsyncFd::Descriptor : asio::posix::stream_descriptor {
    using asio::posix::stream_descriptor::stream_descriptor;
};

AsyncFd::AsyncFd() = default;
AsyncFd::AsyncFd(AsyncFd&& other) noexcept = default;
AsyncFd& AsyncFd::operator=(AsyncFd&& other) noexcept = default;
AsyncFd::~AsyncFd() = default;

AsyncFd::AsyncFd(Loop& loop, Fd fd) : descriptor_(std::make_unique<Descriptor>(loop)) {
    boost::system::error_code failure;
    if (descriptor_->assign(fd.get(), failure); failure) {
        throw SystemError(failure.value(), "watch a descriptor");
    }
    std::ignore = fd.release();
    descriptor_->native_non_blocking(true);
}

int AsyncFd::get() const {
    return descriptor_ ? descriptor_->native_handle() : -1;
}

void AsyncFd::close() {
    descriptor_.reset();
}

Fd AsyncFd::release() {
    return Fd(std::exchange(descriptor_, nullptr)->release());
}

namespace {

Task<> waitOn(asio::posix::stream_descriptor* descriptor, asio::posix::descriptor_base::wait_type what) {
    if (descriptor == nullptr) { // closed after an earlier wait had already succeeded
        throw boost::system::system_error(asio::error::operation_aborted);
    }
    return descriptor->async_wait(what, asio::use_awaitable);
}

} // namespace

Task<> AsyncFd::readable() {
    co_await waitOn(descriptor_.get(), Descriptor::wait_read);
}

Task<> AsyncFd::writable() {
    co_await waitOn(descriptor_.get(), Descriptor::wait_write);
}

Task<> AsyncFd::hungUp() {
    co_await waitOn(descriptor_.get(), Descriptor::wait_error);
}

Task<std::size_t> AsyncFd::read(std::span<char> buffer) {
    while (true) {
        co_await readable();
        const ssize_t count = ::read(get(), buffer.data(), buffer.size());
        if (count < 0 && (errno == EIO || errno == ECONNRESET)) { // EIO is how a PTY ends
            co_return 0;
        }
        if (count >= 0 || errno != EAGAIN) {
            co_return checked(count, "read from a descriptor");
        }
    }
}

Task<bool> AsyncFd::writeAll(std::string_view bytes) {
    while (!bytes.empty()) {
        const ssize_t count = ::write(get(), bytes.data(), bytes.size());
        if (count >= 0) {
            bytes.remove_prefix(static_cast<std::size_t>(count));
        } else if (errno == EAGAIN) {
            co_await writable();
        } else {
            co_return false;
        }
    }
    co_return true;
}

Task<Fd> AsyncFd::accept() {
    while (true) {
        co_await readable();
        if (Fd connection(::accept4(get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC)); connection) {
            co_return connection;
        }
        if (errno != EAGAIN && errno != ECONNABORTED) {
            // The connection stays in the backlog, and nothing announces a free descriptor.
            co_await sleepFor(std::chrono::milliseconds(50));
        }
    }
}

} // namespace sandboxd
