#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "common/sys/unix_socket.hpp"
#include "daemon/http/http_call.hpp"
#include "daemon/loop/run_loop.hpp"
#include "daemon/relay/forwarder.hpp"
#include "daemon/relay/pipe_pool.hpp"
#include "daemon/relay/sockets.hpp"
#include "tests/daemon/egress/rig.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/command.hpp"

#include <fcntl.h>
#include <future>
#include <poll.h>
#include <sys/resource.h>

using namespace sandboxd;
using namespace sandboxd::net;
using namespace sandboxd::test;

namespace {

class Forwarded {
public:
    explicit Forwarded(std::uint16_t target) {
        Fd listener = listenOnHostLoopback(0);
        port_ = localPort(listener.get());
        loop_.call([&](Loop& loop) {
            forwarder_.emplace(loop, std::move(listener), [&loop, target] {
                return dialAddress(loop, hostSocket, IpAddress::parse("127.0.0.1").value(), target);
            });
        });
    }
    ~Forwarded() { stop(); }

    void stop() {
        loop_.await([&](Loop&) { return forwarder_.value().stop(); });
    }
    [[nodiscard]] std::uint16_t port() const { return port_; }

private:
    LoopThread loop_;
    std::optional<Forwarder> forwarder_;
    std::uint16_t port_ = 0;
};

/// Takes all of this process's descriptors while it lives.
class DescriptorShortage {
public:
    DescriptorShortage() {
        ::getrlimit(RLIMIT_NOFILE, &usual_);
        const rlimit none{.rlim_cur = 0, .rlim_max = usual_.rlim_max};
        checked(::setrlimit(RLIMIT_NOFILE, &none), "lower the limit on descriptors");
    }
    ~DescriptorShortage() { ::setrlimit(RLIMIT_NOFILE, &usual_); }

private:
    rlimit usual_{};
};

std::size_t openPipeEnds() {
    std::size_t count = 0;
    for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
        std::error_code closedMeanwhile;
        count += entry.is_fifo(closedMeanwhile) ? 1 : 0;
    }
    return count;
}

bool echoes(Peer& client, const std::string& bytes) {
    [[maybe_unused]] auto sending = std::async(std::launch::async, [&] { client.send(bytes); });
    return client.read(bytes.size()) == bytes;
}

/// Sends until the receiver has taken nothing for a while, or `bytes` are used up.
std::size_t sendUntilStalled(const Peer& client, const std::string& bytes) {
    std::size_t sent = 0;
    for (pollfd room{.fd = client.get(), .events = POLLOUT}; sent < bytes.size() && ::poll(&room, 1, 50) == 1;) {
        sent += std::max<ssize_t>(::send(client.get(), &bytes[sent], bytes.size() - sent, MSG_DONTWAIT), 0);
    }
    return sent;
}

net::HttpAnswer callServer(std::uint16_t port, const net::HttpCall& request) {
    net::HttpAnswer result;
    LoopThread().await([&](Loop& loop) -> Task<> {
        Fd connection = co_await dialLoopback(loop, hostSocket, port);
        result = co_await callHttp(loop, std::move(connection), request);
    });
    return result;
}

} // namespace

TEST_CASE("small and bulk transfers arrive unchanged, and idle connections hold no pipe") {
    const Server server(echo);
    const std::size_t pipesBefore = openPipeEnds();
    const Forwarded forwarded(server.port());
    std::vector<Peer> clients;
    for (const std::size_t size : {1, 20'000, 8 << 20, 3, 1 << 20, 1 << 20, 1 << 20, 1 << 20}) {
        CHECK(echoes(clients.emplace_back(forwarded.port()), noise(size)));
    }
    CHECK(openPipeEnds() > pipesBefore);
    CHECK(openPipeEnds() <= pipesBefore + 4); // the spares of one busy connection
    clients.clear();
    CHECK(eventually([&] { return openPipeEnds() == pipesBefore; }));
}

TEST_CASE("a stopped forwarder frees its port, though another process still holds the listener") {
    runLoop([](Loop& loop) -> Task<> {
        Fd listener = listenOnHostLoopback(0);
        const std::uint16_t port = localPort(listener.get());
        const Fd inherited = duplicate(listener.get());
        Forwarder forwarder(loop, std::move(listener), {});
        CHECK(hostLoopbackError(port) == EADDRINUSE);
        co_await forwarder.stop();
        CHECK(hostLoopbackError(port) == 0);
    });
}

TEST_CASE("either side can finish sending and still receive") {
    std::promise<std::string> heard;
    const Server answersLast([](Peer& peer) { peer.send("got " + peer.readToEnd()); });
    const Server finishesFirst([&](Peer& peer) {
        peer.send("bye");
        peer.closeWrite();
        heard.set_value(peer.readToEnd());
    });
    const Forwarded first(answersLast.port());
    Peer asking(first.port());
    asking.send("all");
    asking.closeWrite();
    CHECK(asking.readToEnd() == "got all");

    const Forwarded second(finishesFirst.port());
    Peer late(second.port());
    CHECK(late.readToEnd() == "bye");
    late.send("still here");
    late.close();
    CHECK(heard.get_future().get() == "still here");
}

TEST_CASE("receivers that do not read hold up their own senders only, and lose nothing") {
    const Server server(echo);
    const Forwarded forwarded(server.port());
    const std::size_t pipesBefore = openPipeEnds();
    const std::string bytes = noise(128 << 20);
    std::vector<std::pair<Peer, std::size_t>> stalled;
    while (stalled.size() < PipePool::maxPipes / 2 + 2) {
        auto& [client, sent] = stalled.emplace_back(Peer(forwarded.port()), 0);
        sent = sendUntilStalled(client, bytes);
        CHECK(sent < bytes.size());
    }
    CHECK(openPipeEnds() <= pipesBefore + 2 * PipePool::maxPipes);
    Peer lively(forwarded.port());
    CHECK(echoes(lively, noise(4 << 20)));
    for (auto& [client, sent] : stalled) {
        client.closeWrite();
        CHECK((client.readToEnd() == std::string_view(bytes).substr(0, sent)));
    }
}

TEST_CASE("with no descriptor left, open connections carry on and new ones wait") {
    const Server server(echo);
    const Forwarded forwarded(server.port());
    Peer open(forwarded.port());
    REQUIRE(echoes(open, "ready"));
    Peer late(Fd(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)));
    sockaddr address{};
    socklen_t size = sizeof address;
    REQUIRE(::getpeername(open.get(), &address, &size) == 0);
    {
        const DescriptorShortage shortage;
        REQUIRE(::connect(late.get(), &address, size) == 0);
        CHECK(echoes(open, noise(4 << 20)));
        CHECK(server.connections() == 1);
    }
    CHECK(echoes(late, "at last"));
}

TEST_CASE("a connection to a dead server is closed") {
    const auto [reserved, deadPort] = bindFreePort();
    const Forwarded forwarded(deadPort);
    CHECK(Peer(forwarded.port()).readToEnd().empty());
}

TEST_CASE("a forwarder holds its port until it stops, and then closes its connections") {
    const Server server(echo);
    Forwarded forwarded(server.port());
    Peer client(forwarded.port());
    REQUIRE(echoes(client, "up"));
    CHECK_THROWS_WITH(listenOnHostLoopback(forwarded.port()), has("in use"));
    forwarded.stop();
    CHECK(client.readToEnd().empty());
    CHECK_NOTHROW(listenOnHostLoopback(forwarded.port()));
}

TEST_CASE("a service's socket is reached, but not through a link, and a file is no socket") {
    const TempDir folder;
    const Fd listener = listenUnix(folder / "real");
    std::filesystem::create_symlink("real", folder / "link");
    folder.write("file", "");
    const Fd directory = openFile(folder.path(), O_PATH);
    const auto dial = [&](const std::string& name) {
        LoopThread().await([&](Loop& loop) -> Task<> { co_await dialUnixSocket(loop, directory.get(), name); });
    };
    CHECK_NOTHROW(dial("real"));
    CHECK_THROWS_AS(dial("link"), Error);
    CHECK_THROWS_WITH(dial("file"), has("not a socket"));
}

TEST_CASE("a call sends its request and reads a chunked answer") {
    const HttpServer server(always("HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 201 Made\r\nA: 1\r\nA: 2\r\n"
                                   "Transfer-Encoding: chunked\r\n\r\n2\r\nok\r\n1\r\n!\r\n0\r\n\r\n"));
    const auto result =
        callServer(server->port(), {.path = "/x", .method = "PUT", .headers = {{"B", "c"}}, .body = "hi"});
    CHECK(result.status == 201);
    CHECK(result.headers.at("A") == "1, 2");
    CHECK(result.body == "ok!");
    CHECK_THAT(server.requests().at(0), has("PUT /x HTTP/1.1\r\n") && has("\r\nB: c\r\n") && has("\r\n\r\nhi"));
}

TEST_CASE("a call refuses a huge, cut or garbled answer, and a request that would split") {
    const auto callOneThatSays = [](const std::string& answer) {
        const Server server([&](Peer& peer) {
            peer.readHttp();
            peer.send(answer);
        });
        return callServer(server.port(), {}).body;
    };
    CHECK(callOneThatSays("HTTP/1.0 200 OK\r\n\r\nto the end") == "to the end");
    CHECK_THROWS_WITH(callOneThatSays(httpOk(noise(9 << 20))), has("larger than 8"));
    CHECK_THROWS_WITH(callOneThatSays("HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\ncut"), has("ended within"));
    CHECK_THROWS_WITH(callOneThatSays("SSH-2.0-server\r\n"), has("malformed"));
    const Server server(echo);
    CHECK_THROWS_WITH(callServer(server.port(), {.path = "/a HTTP/1.1\r\nX: y"}), has("percent-encode"));
    CHECK_THROWS_WITH(callServer(server.port(), {.headers = {{"A", "b\r\nC: d"}}}), has("forbids"));
}
