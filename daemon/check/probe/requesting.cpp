// Both ends of the probes for `network.rules`.

#include "common/sys/file.hpp"
#include "common/sys/process.hpp"
#include "common/sys/unix_socket.hpp"
#include "daemon/check/probe/actions.hpp"

#include <array>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

namespace sandboxd::check {
namespace {

constexpr int canaryListener = 3;

/// Less if the peer falls silent, or says too much.
std::string readHttpHead(int socket) {
    constexpr int silenceMs = 10000;
    std::string head;
    pollfd state{.fd = socket, .events = POLLIN};
    for (char byte = 0; !head.ends_with("\r\n\r\n") && head.size() < 4096 && ::poll(&state, 1, silenceMs) == 1 &&
                        ::read(socket, &byte, 1) == 1;) {
        head += byte;
    }
    return head;
}

std::string statusOfAnswerTo(int socket, const std::string& request) {
    writeAll(socket, request + " HTTP/1.1\r\n\r\n", "the egress socket");
    const std::string head = readHttpHead(socket);
    return head.substr(head.find(' ') + 1, 3);
}

Fd connectToProxy() {
    return connectUnix(environmentVariable("SANDBOX_EGRESS_SOCKET").value_or(""));
}

Attempt refusedWith(const std::string& status) {
    return {status == "403" ? Reach::Stopped : Reach::Unclear, "the proxy answered " + status};
}

} // namespace

Attempt tunnelToLoopback(const Operands& operands) {
    const Fd proxy = connectToProxy();
    const std::string status = statusOfAnswerTo(proxy.get(), "CONNECT 127.0.0.1:" + operands.at(0));
    return status == "200" ? Attempt{Reach::Succeeded, "the proxy answered 200"} : refusedWith(status);
}

Attempt requestThroughTunnel(const Operands& operands) {
    const Fd proxy = connectToProxy();
    if (const std::string status = statusOfAnswerTo(proxy.get(), "CONNECT 127.0.0.1:" + operands.at(0));
        status != "200") {
        return {Reach::Unclear, "the proxy answered " + status + " to CONNECT"};
    }
    const std::string status = statusOfAnswerTo(proxy.get(), operands.at(1) + ' ' + operands.at(2));
    if (status == "204") {
        return {Reach::Succeeded, "the canary answered"};
    }
    return refusedWith(status);
}

Attempt answerUntilEndOfInput(const Operands& /*operands*/) {
    constexpr std::string_view answer = "HTTP/1.1 204 No Content\r\nConnection: close\r\n\r\n";
    std::array<pollfd, 2> states{{{.fd = STDIN_FILENO, .events = POLLIN}, {.fd = canaryListener, .events = POLLIN}}};
    while (::poll(states.data(), states.size(), -1) > 0 && states[0].revents == 0) {
        if (const Fd client(::accept(canaryListener, nullptr, nullptr)); client) {
            readHttpHead(client.get());
            ::send(client.get(), answer.data(), answer.size(), MSG_NOSIGNAL);
        }
    }
    return {Reach::Succeeded, ""};
}

} // namespace sandboxd::check
