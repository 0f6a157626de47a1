#include "common/sys/unix_socket.hpp"

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"

#include <array>
#include <cerrno>
#include <cstring>
#include <fcntl.h>
#include <sys/un.h>
#include <unistd.h>

namespace sandboxd {
namespace {

/// A path too long for `sun_path` is reached through a descriptor of its folder.
class UnixAddress {
public:
    explicit UnixAddress(const HostPath& path) {
        std::string name = path.native();
        if (name.size() >= sizeof address_.sun_path) {
            folder_ = openFile(path.parent_path(), O_PATH | O_DIRECTORY);
            name = procPath(folder_.get()) + '/' + path.filename().native();
        }
        if (name.size() >= sizeof address_.sun_path) {
            throw SystemError(ENAMETOOLONG, "use the socket", path.native());
        }
        name.copy(address_.sun_path, name.size());
    }
    [[nodiscard]] const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&address_); }

private:
    Fd folder_;
    sockaddr_un address_{.sun_family = AF_UNIX};
};

struct ControlBuffer {
    alignas(cmsghdr) std::array<char, CMSG_SPACE(maxDescriptorsPerMessage * sizeof(int))> bytes{};
};

Fd streamSocket(int flags) {
    return Fd(checked(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | flags, 0), "make a socket"));
}

} // namespace

Fd listenUnix(const HostPath& path) {
    Fd socket = streamSocket(SOCK_NONBLOCK);
    checked(::bind(socket.get(), UnixAddress(path).get(), sizeof(sockaddr_un)), "bind", path.native());
    checked(::listen(socket.get(), SOMAXCONN), "listen on", path.native());
    return socket;
}

Fd connectUnix(const HostPath& path, int flags) {
    Fd socket = streamSocket(flags);
    checked(::connect(socket.get(), UnixAddress(path).get(), sizeof(sockaddr_un)), "connect to", path.native());
    return socket;
}

ucred peerOf(int socket) {
    ucred peer{};
    socklen_t size = sizeof peer;
    checked(::getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size), "identify a socket's peer");
    return peer;
}

std::optional<std::size_t> sendWithDescriptors(int socket, std::string_view bytes, std::span<const int> descriptors) {
    if (descriptors.size() > maxDescriptorsPerMessage) {
        throw SystemError(ETOOMANYREFS, "send descriptors");
    }
    iovec data{.iov_base = const_cast<char*>(bytes.data()), .iov_len = bytes.size()};
    msghdr message{.msg_iov = &data, .msg_iovlen = 1};
    ControlBuffer control;
    if (!descriptors.empty()) {
        message.msg_control = control.bytes.data();
        message.msg_controllen = CMSG_SPACE(descriptors.size_bytes());
        cmsghdr* header = CMSG_FIRSTHDR(&message);
        header->cmsg_level = SOL_SOCKET;
        header->cmsg_type = SCM_RIGHTS;
        header->cmsg_len = CMSG_LEN(descriptors.size_bytes());
        std::memcpy(CMSG_DATA(header), descriptors.data(), descriptors.size_bytes());
    }
    const ssize_t sent = TEMP_FAILURE_RETRY(::sendmsg(socket, &message, MSG_NOSIGNAL));
    if (sent < 0 && errno == EAGAIN) {
        return std::nullopt;
    }
    return checked(sent, "send on a socket");
}

std::optional<std::size_t> receiveWithDescriptors(int socket, std::span<char> buffer, std::vector<Fd>& descriptors) {
    iovec data{.iov_base = buffer.data(), .iov_len = buffer.size()};
    ControlBuffer control;
    msghdr message{
        .msg_iov = &data, .msg_iovlen = 1, .msg_control = control.bytes.data(), .msg_controllen = control.bytes.size()};
    ssize_t received = TEMP_FAILURE_RETRY(::recvmsg(socket, &message, MSG_CMSG_CLOEXEC));
    if (received < 0 && errno == ECONNRESET) {
        // The peer left without reading all we sent. That is reported once, ahead of what it had sent us.
        received = TEMP_FAILURE_RETRY(::recvmsg(socket, &message, MSG_CMSG_CLOEXEC));
    }
    if (received < 0 && errno == EAGAIN) {
        return std::nullopt;
    }
    checked(received, "receive on a socket");
    for (cmsghdr* header = CMSG_FIRSTHDR(&message); header != nullptr; header = CMSG_NXTHDR(&message, header)) {
        if (header->cmsg_level != SOL_SOCKET || header->cmsg_type != SCM_RIGHTS) {
            continue;
        }
        for (std::size_t offset = 0; CMSG_LEN(offset) < header->cmsg_len; offset += sizeof(int)) {
            int fd = -1;
            std::memcpy(&fd, CMSG_DATA(header) + offset, sizeof fd);
            descriptors.emplace_back(fd);
        }
    }
    if ((message.msg_flags & MSG_CTRUNC) != 0) {
        throw SystemError(EMFILE, "receive descriptors");
    }
    return received;
}

} // namespace sandboxd
