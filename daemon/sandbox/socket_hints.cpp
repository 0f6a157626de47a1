#include "daemon/sandbox/socket_hints.hpp"

#include "daemon/egress/transparent_network.hpp"
#include "daemon/loop/workers.hpp"

#include <algorithm>
#include <bit>
#include <netinet/in.h>
#include <sys/uio.h>
#include <sys/un.h>

namespace sandboxd {
namespace {

/// Both families keep the port in the same place. All zeros if it cannot be read. It blocks for as long as the
/// workload's page takes to come in.
sockaddr_in6 readSocketAddress(const seccomp::SocketCall& call) {
    sockaddr_in6 address{};
    const std::size_t size = std::min<std::size_t>(call.size, sizeof address);
    const iovec local{&address, size};
    const iovec remote{std::bit_cast<void*>(call.address), size};
    ::process_vm_readv(call.thread, &local, 1, &remote, 1, 0);
    return address;
}

} // namespace

Task<bool> passOnSocketCall(Workers& workers, net::TransparentNetwork& network, seccomp::SocketCall call) {
    if (!network.hasNames() || call.size < sizeof(sockaddr_in) || call.size == sizeof(sockaddr_un)) {
        co_return true;
    }
    auto read = [call] { return readSocketAddress(call); };
    const sockaddr_in6 place = co_await workers.runAbandonable(read);
    const auto address = net::IpAddress::of(reinterpret_cast<const sockaddr*>(&place));
    const std::uint16_t port = ntohs(place.sin6_port);
    if (address && call.binds) {
        network.beforeBind(*address, port);
    } else if (address) {
        co_return co_await network.beforeConnect(*address, port);
    }
    co_return true;
}

} // namespace sandboxd
