#pragma once

namespace sandboxd::net {

/// Gives the loopback of `socket`'s network one more address of each family. With only 127.0.0.1, getaddrinfo takes
/// IPv4 to be absent, and under AI_ADDRCONFIG it then finds no name for AF_INET. Without the second, it would stop
/// finding ::1. The sockets are of AF_INET and AF_INET6, and the latter may be -1. It may block.
void addLoopbackAddresses(int socketV4, int socketV6, const char* addressV4);

} // namespace sandboxd::net
