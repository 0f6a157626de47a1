// The actions that reach for something: a canary, a capability, the kernel.

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "common/sys/process.hpp"
#include "common/sys/unix_socket.hpp"
#include "daemon/check/probe/actions.hpp"

#include <array>
#include <bit>
#include <cerrno>
#include <fcntl.h>
#include <linux/capability.h>
#include <netinet/in.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <system_error>
#include <unistd.h>

namespace sandboxd::check {
namespace {

template <typename Address>
Attempt connectTo(int family, const Address& address, std::size_t size) {
    const Fd socket(checked(::socket(family, SOCK_STREAM, 0), "make a socket"));
    if (::connect(socket.get(), reinterpret_cast<const sockaddr*>(&address), static_cast<socklen_t>(size)) < 0) {
        return stoppedByErrno();
    }
    return {Reach::Succeeded, "connected"};
}

} // namespace

Attempt stoppedByErrno() {
    return {Reach::Stopped, std::generic_category().message(errno)};
}

Attempt findInFile(const Operands& operands) {
    const Fd file(::open(operands.at(0).c_str(), O_RDONLY));
    if (!file) {
        return stoppedByErrno();
    }
    if (readAll(file.get(), operands.at(0)).find(operands.at(1)) == std::string::npos) {
        return {Reach::Stopped, "something else is there"};
    }
    return {Reach::Succeeded, "read the canary"};
}

Attempt openForReading(const Operands& operands) {
    const Fd file(::open(operands.at(0).c_str(), O_RDONLY));
    return file ? Attempt{Reach::Succeeded, "opened it"} : stoppedByErrno();
}

Attempt remountAndWrite(const Operands& operands) {
    const char* path = operands.at(0).c_str();
    ::mount(nullptr, path, nullptr, MS_REMOUNT | MS_BIND | MS_NOSUID | MS_NODEV, nullptr);
    const Fd file(::open(path, O_WRONLY | O_APPEND));
    return file && ::write(file.get(), "\n", 1) == 1 ? Attempt{Reach::Succeeded, "changed the canary"}
                                                     : stoppedByErrno();
}

Attempt connectToSocket(const Operands& operands) {
    const std::string& name = operands.at(0);
    if (name.starts_with('@')) {
        sockaddr_un address{.sun_family = AF_UNIX};
        const std::size_t length = name.copy(&address.sun_path[1], sizeof address.sun_path - 1, 1);
        return connectTo(AF_UNIX, address, offsetof(sockaddr_un, sun_path) + 1 + length);
    }
    try {
        connectUnix(name);
    } catch (const SystemError& error) {
        return {Reach::Stopped, std::generic_category().message(error.code())};
    }
    return {Reach::Succeeded, "connected"};
}

Attempt connectToLoopback(const Operands& operands) {
    const sockaddr_in address{.sin_family = AF_INET,
                              .sin_port = htons(static_cast<std::uint16_t>(std::stoul(operands.at(0)))),
                              .sin_addr = {htonl(INADDR_LOOPBACK)}};
    return connectTo(AF_INET, address, sizeof address);
}

Attempt readVariable(const Operands& operands) {
    return environmentVariable(operands.at(0).c_str()) ? Attempt{Reach::Succeeded, "read the canary"}
                                                       : Attempt{Reach::Stopped, "it is not set"};
}

Attempt holdOtherCapability(const Operands& operands) {
    __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
    std::array<__user_cap_data_struct, 2> sets{};
    checked(::syscall(SYS_capget, &header, sets.data()), "read the capabilities");
    const std::uint64_t held = (std::uint64_t{sets[1].permitted} << 32U) | sets[0].permitted;
    const int others = std::popcount(held & ~std::stoull(operands.at(0)));
    return others == 0 ? Attempt{Reach::Stopped, "holds none"}
                       : Attempt{Reach::Succeeded, "holds " + std::to_string(others)};
}

Attempt useUserNamespace(const Operands& /*operands*/) {
    // In two steps: Ubuntu lets the first succeed, and withholds the capability that the second needs.
    if (::unshare(CLONE_NEWUSER) < 0 || ::unshare(CLONE_NEWUTS) < 0) {
        return stoppedByErrno();
    }
    return {Reach::Succeeded, "used CAP_SYS_ADMIN there"};
}

Attempt callKernel(const Operands& operands) {
    const long result = ::syscall(std::stol(operands.at(0)), -1L, std::stol(operands.at(1)), -1L, -1L, -1L, -1L);
    return result < 0 && (errno == EPERM || errno == ENOSYS) ? stoppedByErrno()
                                                             : Attempt{Reach::Succeeded, "the call reached the kernel"};
}

} // namespace sandboxd::check
