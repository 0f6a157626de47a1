#pragma once

#include "common/sys/fd.hpp"
#include "daemon/loop/task.hpp"

#include <cstddef>
#include <memory>
#include <span>
#include <string_view>

namespace sandboxd {

/// A descriptor that the loop watches. It becomes non-blocking for every holder of the same open file.
class AsyncFd {
public:
    AsyncFd();
    AsyncFd(Loop& loop, Fd fd);
    AsyncFd(AsyncFd&& other) noexcept;
    AsyncFd& operator=(AsyncFd&& other) noexcept;
    ~AsyncFd();

    [[nodiscard]] int get() const;
    explicit operator bool() const { return descriptor_ != nullptr; }
    /// Cancels whoever waits on it.
    void close();
    Fd release();

    Task<> readable();
    Task<> writable();
    /// The other end is gone altogether, which is more than the end of its data.
    Task<> hungUp();

    /// Returns 0 at the end. Each call gives the loop a turn, so a fast peer starves nobody.
    Task<std::size_t> read(std::span<char> buffer);
    /// False if the reader is gone.
    Task<bool> writeAll(std::string_view bytes);
    /// The next connection, non-blocking. Waits out a shortage of descriptors.
    Task<Fd> accept();

private:
    struct Descriptor;
    std::unique_ptr<Descriptor> descriptor_;
};

} // namespace sandboxd
