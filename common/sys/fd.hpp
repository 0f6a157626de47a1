#pragma once

#include <string>
#include <utility>

namespace sandboxd {

/// The one owner of a descriptor. A plain `int` in a signature is borrowed.
class Fd {
public:
    Fd() = default;
    explicit Fd(int fd) : fd_(fd) {}
    Fd(Fd&& other) noexcept : fd_(other.release()) {}
    Fd& operator=(Fd&& other) noexcept {
        reset(other.release());
        return *this;
    }
    Fd(const Fd&) = delete;
    Fd& operator=(const Fd&) = delete;
    ~Fd() { reset(); }

    [[nodiscard]] int get() const { return fd_; }
    explicit operator bool() const { return fd_ >= 0; }
    [[nodiscard]] int release() { return std::exchange(fd_, -1); }
    void reset(int fd = -1);

private:
    int fd_ = -1;
};

struct Pipe {
    Fd read;
    Fd write;
};

// Everything made here is close-on-exec.
Pipe makePipe();
std::pair<Fd, Fd> makeSocketPair(int type);
Fd duplicate(int fd, int lowest = 3);

void setNonBlocking(int fd);

/// "/proc/self/fd/N", for calls that take only a path.
std::string procPath(int fd);

} // namespace sandboxd
