// `connect HOST PORT`: joins stdin and stdout to a tunnel through the egress socket, as ssh's ProxyCommand.

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "common/sys/process.hpp"
#include "common/sys/unix_socket.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <poll.h>
#include <unistd.h>

namespace sandboxd {
namespace {

constexpr std::string_view tunnelName = "the tunnel";

std::string readSome(int fd) {
    std::array<char, 64 << 10> buffer;
    const ssize_t count = TEMP_FAILURE_RETRY(::read(fd, buffer.data(), buffer.size()));
    return {buffer.data(), count > 0 ? static_cast<std::size_t>(count) : 0};
}

std::string connectRequest(const std::string& host, const std::string& port) {
    const bool bareIpv6 = host.find(':') != std::string::npos && !host.starts_with('[');
    const std::string target = (bareIpv6 ? '[' + host + ']' : host) + ':' + port;
    if (std::ranges::any_of(target, [](unsigned char byte) { return byte <= ' '; })) {
        throw Error("the host or port holds a blank or a control character");
    }
    return "CONNECT " + target + " HTTP/1.1\r\n\r\n";
}

/// Returns what the server has sent already. A refusal's body says why, so it becomes the error.
std::string awaitTunnel(int socket) {
    constexpr std::string_view endOfHead = "\r\n\r\n";
    std::string answer;
    while (answer.find(endOfHead) == std::string::npos) {
        const std::string more = readSome(socket);
        if (more.empty()) {
            throw Error("the egress socket closed without an answer");
        }
        answer += more;
    }
    std::string rest = answer.substr(answer.find(endOfHead) + endOfHead.size());
    if (!answer.starts_with("HTTP/1.1 200 ")) {
        rest += readAll(socket, tunnelName);
        throw Error(rest.substr(0, rest.find_last_not_of('\n') + 1));
    }
    return rest;
}

/// Never blocks on the socket: a server may stop reading until its own output has been taken.
void carry(int socket) {
    std::string unsent;
    bool inputOpen = true;
    bool outputOpen = true;
    while (true) {
        const auto wanted = static_cast<short>((outputOpen ? POLLIN : 0) | (unsent.empty() ? 0 : POLLOUT));
        std::array<pollfd, 2> watched{{{.fd = socket, .events = wanted},
                                       {.fd = inputOpen && unsent.empty() ? STDIN_FILENO : -1, .events = POLLIN}}};
        checked(TEMP_FAILURE_RETRY(::poll(watched.data(), watched.size(), -1)), "wait for", tunnelName);
        if ((watched[0].revents & ~POLLOUT) != 0) {
            if (!outputOpen) {
                return;
            }
            const std::string bytes = readSome(socket);
            writeAll(STDOUT_FILENO, bytes, "stdout");
            if (bytes.empty()) {
                outputOpen = false;
                ::shutdown(STDOUT_FILENO, SHUT_WR); // when it is one socket with stdin, closing says nothing
                ::close(STDOUT_FILENO);
            }
        }
        if (watched[1].revents != 0) {
            unsent = readSome(STDIN_FILENO);
            if (unsent.empty()) {
                inputOpen = false;
                ::shutdown(socket, SHUT_WR);
            }
        }
        if (!unsent.empty()) {
            const ssize_t sent = ::send(socket, unsent.data(), unsent.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
            if (sent >= 0) {
                unsent.erase(0, static_cast<std::size_t>(sent));
            } else if (errno != EAGAIN) {
                unsent.clear();
                inputOpen = false;
            }
        }
    }
}

void connectThroughEgress(const std::string& host, const std::string& port) {
    const auto path = environmentVariable("SANDBOX_EGRESS_SOCKET");
    if (!path) {
        throw Error("SANDBOX_EGRESS_SOCKET is not set", "run this in a sandbox whose network.mode is allowlist");
    }
    const std::string request = connectRequest(host, port);
    const Fd socket = connectUnix(*path);
    writeAll(socket.get(), request, tunnelName);
    writeAll(STDOUT_FILENO, awaitTunnel(socket.get()), "stdout");
    carry(socket.get());
}

} // namespace
} // namespace sandboxd

int main(int argc, char** argv) {
    if (argc != 3) {
        std::fputs("usage: connect HOST PORT\nJoins stdin and stdout to HOST, through the egress socket.\n", stderr);
        return 2;
    }
    try {
        sandboxd::connectThroughEgress(argv[1], argv[2]);
        return 0;
    } catch (const std::exception& error) {
        std::fprintf(stderr, "connect: %s\n", error.what());
        return 1;
    }
}
