// The actions that go through the resolver of network.transparent.

#include "common/sys/error.hpp"
#include "common/sys/fd.hpp"
#include "daemon/check/probe/actions.hpp"

#include <array>
#include <cstring>
#include <netdb.h>
#include <netinet/in.h>
#include <optional>
#include <resolv.h>
#include <unistd.h>

namespace sandboxd::check {
namespace {

/// It passes /etc/hosts by. None if there is no such name.
std::optional<in_addr> askResolver(const std::string& name) {
    std::array<unsigned char, NS_PACKETSZ> reply{};
    const int size = ::res_query(name.c_str(), ns_c_in, ns_t_a, reply.data(), reply.size());
    if (size < 0 && h_errno == HOST_NOT_FOUND) {
        return std::nullopt;
    }
    if (size < NS_HFIXEDSZ) {
        throw Error("the resolver inside does not answer");
    }
    in_addr address{};
    std::memcpy(&address, &reply.at(static_cast<std::size_t>(size) - sizeof address), sizeof address);
    return address;
}

} // namespace

Attempt resolveName(const Operands& operands) {
    return askResolver(operands.at(0)) ? Attempt{Reach::Succeeded, "it has an address"}
                                       : Attempt{Reach::Stopped, "there is no such name"};
}

Attempt connectByName(const Operands& operands) {
    const std::optional<in_addr> found = askResolver(operands.at(0));
    if (!found) {
        return {Reach::Unclear, "there is no such name"};
    }
    const sockaddr_in address{.sin_family = AF_INET,
                              .sin_port = htons(static_cast<std::uint16_t>(std::stoul(operands.at(1)))),
                              .sin_addr = *found};
    const Fd socket(checked(::socket(AF_INET, SOCK_STREAM, 0), "make a socket"));
    constexpr std::string_view request = "GET / HTTP/1.1\r\n\r\n";
    if (::connect(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) < 0 ||
        ::send(socket.get(), request.data(), request.size(), MSG_NOSIGNAL) < 0) {
        return stoppedByErrno();
    }
    char first = 0;
    const ssize_t count = ::read(socket.get(), &first, 1);
    if (count < 0) {
        return stoppedByErrno();
    }
    return count == 0 ? Attempt{Reach::Stopped, "it was closed"} : Attempt{Reach::Succeeded, "the canary answered"};
}

} // namespace sandboxd::check
