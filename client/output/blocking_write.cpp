#include "client/output/blocking_write.hpp"

#include <cerrno>
#include <poll.h>
#include <unistd.h>

namespace sandboxd::client {

int writeBlocking(int fd, std::string_view bytes) {
    while (!bytes.empty()) {
        const ssize_t count = ::write(fd, bytes.data(), bytes.size());
        if (count >= 0) {
            bytes.remove_prefix(static_cast<std::size_t>(count));
        } else if (errno == EAGAIN) {
            pollfd room{.fd = fd, .events = POLLOUT};
            ::poll(&room, 1, -1);
        } else if (errno != EINTR) {
            return errno;
        }
    }
    return 0;
}

} // namespace sandboxd::client
