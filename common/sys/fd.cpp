#include "common/sys/fd.hpp"

#include "common/sys/error.hpp"

#include <array>
#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

namespace sandboxd {

void Fd::reset(int fd) {
    if (fd_ >= 0) {
        ::close(fd_);
    }
    fd_ = fd;
}

Pipe makePipe() {
    std::array<int, 2> ends{};
    checked(::pipe2(ends.data(), O_CLOEXEC), "make a pipe");
    return {.read = Fd(ends[0]), .write = Fd(ends[1])};
}

std::pair<Fd, Fd> makeSocketPair(int type) {
    std::array<int, 2> ends{};
    checked(::socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends.data()), "make a socket pair");
    return {Fd(ends[0]), Fd(ends[1])};
}

Fd duplicate(int fd, int lowest) {
    return Fd(checked(::fcntl(fd, F_DUPFD_CLOEXEC, lowest), "duplicate a descriptor"));
}

void setNonBlocking(int fd) {
    const int flags = checked(::fcntl(fd, F_GETFL), "read a descriptor's flags");
    checked(::fcntl(fd, F_SETFL, flags | O_NONBLOCK), "make a descriptor non-blocking");
}

std::string procPath(int fd) {
    return "/proc/self/fd/" + std::to_string(fd);
}

} // namespace sandboxd
