// The transparent network leans on the kernel: seccomp notices, low ports and binding beside a wildcard.

#include "daemon/relay/sockets.hpp"
#include "tests/e2e/systemd/session.hpp"

namespace sandboxd::test {

TEST_CASE("a name leads out on any port, beside a server inside that holds the same port") {
    const Daemon daemon({.userManager = true});
    const Fd outside = net::listenOnHostLoopback(0);
    const std::string port = std::to_string(net::localPort(outside.get()));
    // Past /etc/hosts, a listed `localhost` is the one name that leads to the host with no resolver there.
    const std::string script = R"(
import socket, struct, sys
asking = socket.socket(type=socket.SOCK_DGRAM)
asking.sendto(struct.pack('>6H', 7, 0, 1, 0, 0, 0) + b'\x09localhost\0\0\1\0\1', ('127.0.0.53', 53))
place = (socket.inet_ntoa(asking.recv(512)[-4:]), int(sys.argv[1]))
socket.create_connection(place).sendall(b'1')
own = socket.create_server(('0.0.0.0', place[1]))
socket.create_connection(place).sendall(b'22')
socket.create_connection(('127.0.0.1', place[1])).sendall(b'inside')
print(own.accept()[0].recv(6).decode())
socket.socket().connect_ex((place[0], 1))
)";
    const Words policy =
        under(daemon, "network: {mode: allowlist, transparent: true, hosts: ['localhost:" + port + "']}");
    const Ran ran = runRecorded(daemon, policy + Words{"--", "python3", "-c", script, port});
    CHECK(ran.out == "inside\n");
    CHECK(ran.text("/networkTotals/0/target") == "localhost:" + port);
    CHECK(ran.figure("/networkTotals/0/bytesSent") == 3);
    CHECK(ran.text("/networkTotals/1/target") == "localhost:1");
}

} // namespace sandboxd::test
