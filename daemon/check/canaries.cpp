#include "daemon/check/canaries.hpp"

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "common/sys/installation.hpp"
#include "common/sys/unix_socket.hpp"
#include "daemon/relay/sockets.hpp"

#include <cstdlib>
#include <fcntl.h>
#include <sys/un.h>

namespace sandboxd::check {
namespace {

Fd listenOnAbstractName(const std::string& name) {
    Fd socket(checked(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), "make a socket"));
    sockaddr_un address{.sun_family = AF_UNIX};
    const std::size_t length = name.copy(&address.sun_path[1], sizeof address.sun_path - 1);
    checked(::bind(socket.get(), reinterpret_cast<const sockaddr*>(&address),
                   static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + length)),
            "bind the abstract socket", name);
    checked(::listen(socket.get(), SOMAXCONN), "listen on the abstract socket", name);
    return socket;
}

} // namespace

HostPath probeProgram() {
    return installation::helper("sandboxd-probe");
}

// Not $TMPDIR: every root hides /tmp, and host-readonly may rightly show another place.
Canaries::Directory::Directory() {
    std::string pattern = std::filesystem::canonical("/tmp") / "sandboxd-check-XXXXXX";
    if (::mkdtemp(pattern.data()) == nullptr) {
        throwErrno("create a directory for the canaries in /tmp");
    }
    path = pattern;
}

Canaries::Directory::~Directory() {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
}

Canaries::Canaries()
    : token_(directory_.path.filename()),
      socket_(listenUnix(socket())),
      abstractSocket_(listenOnAbstractName(token_)),
      listener_(net::listenOnHostLoopback(0)),
      webListener_(net::listenOnHostLoopback(0)),
      lifeline_(makePipe()),
      process_({.command = {probeProgram(), "wait"},
                .environment = std::vector{std::string(canaryVariable) + '=' + token_},
                .descriptors = {lifeline_.read.get(), -1, -1, webListener_.get()}}) {
    writeAll(openFile(file(), O_WRONLY | O_CREAT | O_EXCL, 0600).get(), token_, "the canary file");
}

std::uint16_t Canaries::port() const {
    return net::localPort(listener_.get());
}

std::uint16_t Canaries::webPort() const {
    return net::localPort(webListener_.get());
}

} // namespace sandboxd::check
