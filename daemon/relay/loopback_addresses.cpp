#include "daemon/relay/loopback_addresses.hpp"

#include <arpa/inet.h>
#include <cstring>
#include <net/if.h>
#include <sys/ioctl.h>

// It must come after the C library's own definitions.
#include <linux/ipv6.h>

namespace sandboxd::net {

void addLoopbackAddresses(int socketV4, int socketV6, const char* addressV4) {
    constexpr int loopbackIndex = 1;
    in6_ifreq six{.ifr6_prefixlen = 128, .ifr6_ifindex = loopbackIndex};
    ::inet_pton(AF_INET6, "fe80::1", &six.ifr6_addr);
    if (socketV6 >= 0) {
        ::ioctl(socketV6, SIOCSIFADDR, &six);
    }
    ifreq four{};
    const sockaddr_in address{.sin_family = AF_INET, .sin_addr = {::inet_addr(addressV4)}};
    std::strncpy(four.ifr_name, "lo:1", sizeof four.ifr_name);
    std::memcpy(&four.ifr_addr, &address, sizeof address);
    ::ioctl(socketV4, SIOCSIFADDR, &four);
}

} // namespace sandboxd::net
