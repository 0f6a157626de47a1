#include "common/sys/error.hpp"
#include "daemon/http/tls_hello.hpp"
#include "tests/daemon/egress/rig.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/command.hpp"

#include <atomic>
#include <future>
#include <netinet/in.h>
#include <openssl/ssl.h>
#include <random>

using namespace sandboxd;
using namespace sandboxd::net;
using namespace sandboxd::test;
using namespace std::chrono_literals;

namespace {

/// OpenSSL's own first record.
std::string helloFor(const std::string& name) {
    const std::shared_ptr<SSL_CTX> context(SSL_CTX_new(TLS_client_method()), SSL_CTX_free);
    const std::shared_ptr<SSL> ssl(SSL_new(context.get()), SSL_free);
    SSL_set_bio(ssl.get(), BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
    if (!name.empty()) {
        SSL_set_tlsext_host_name(ssl.get(), name.c_str());
    }
    SSL_connect(ssl.get());
    char* bytes = nullptr;
    const long size = BIO_get_mem_data(SSL_get_wbio(ssl.get()), &bytes);
    return {bytes, static_cast<std::size_t>(size)};
}

std::string inRecordsOf(std::size_t size, const std::string& hello) {
    std::string records;
    for (std::size_t at = 5; at < hello.size(); at += size) {
        const std::string part = hello.substr(at, size);
        records += hello.substr(0, 3) + '\0' + static_cast<char>(part.size()) + part;
    }
    return records;
}

/// "slow.test" gets no answer while this lives.
class StuckName {
public:
    [[nodiscard]] UplinkSettings uplink() const {
        return {.lookUp = [released = released_, asked = asked_](const std::string& name) {
            if (name != "slow.test") {
                return lookUpName("127.0.0.1");
            }
            ++*asked;
            released.wait();
            throw Error("no answer");
        }};
    }
    [[nodiscard]] int timesAsked() const { return *asked_; }

private:
    std::shared_ptr<std::atomic<int>> asked_ = std::make_shared<std::atomic<int>>(0);
    std::promise<void> release_;
    std::shared_future<void> released_ = release_.get_future().share();
};

} // namespace

TEST_CASE("a listed server answers, early bytes and half-close pass, and the counts are exact") {
    const Server server([](Peer& peer) { peer.send(peer.readToEnd() + "!"); });
    EgressRig rig(policyListing({server.at()}));
    const std::string bulk = noise(3 << 20);
    Peer client = rig.tunnel(server.at(), "early");
    client.send(bulk);
    client.closeWrite();
    CHECK((client.readToEnd() == "early" + bulk + "!"));
    const Logged event = rig.event(0);
    CHECK(event.target == server.at());
    CHECK(event.allowed);
    CHECK(event.bytesSent == bulk.size() + 5);
    CHECK(event.bytesReceived == bulk.size() + 6);
    CHECK(rig.stop().size() == 1);
}

TEST_CASE("an unlisted target gets 403, no look-up and no connection") {
    const Server server(echo);
    std::atomic<int> lookUps = 0;
    EgressRig rig(policyListing({"listed.test"}, true), {.lookUp = [&](const std::string&) {
                      ++lookUps;
                      return lookUpName("127.0.0.1");
                  }});
    CHECK_THAT(rig.ask(server.at("other.test"), "data").readToEnd(), has("HTTP/1.1 403 ") && has("extends: base\n"));
    CHECK_THAT(rig.ask(server.at()).readToEnd(), has("HTTP/1.1 403 "));
    CHECK(lookUps == 0);
    const Logged event = rig.event(0);
    CHECK(!event.allowed);
    CHECK(event.bytesSent + event.bytesReceived == 0);
    CHECK(event.allowWith == R"(network: {hosts: ["listed.test", ")" + server.at("other.test") + "\"]}");

    CHECK(rig.tunnel(server.at("listed.test"), "x").read(1) == "x");
    CHECK(lookUps == 1);
    CHECK(server.connections() == 1);
}

TEST_CASE("a listed name that resolves to loopback is refused, and localhost is not") {
    const Server server(echo);
    EgressRig rig(policyListing({"rebound.test", "localhost"}));
    CHECK_THAT(rig.ask(server.at("rebound.test")).readToEnd(), has(" 403 ") && has("{allowPrivate: true}"));
    CHECK(rig.tunnel(server.at("localhost"), "x").read(1) == "x");
    CHECK(server.connections() == 1);
}

TEST_CASE("with dns disabled only addresses pass") {
    const Server server(echo);
    Policy policy = policyListing({"a.test", "127.0.0.1"}, true);
    policy.network.dns = DnsMode::Disabled;
    EgressRig rig(policy);
    CHECK_THAT(rig.ask(server.at("a.test")).readToEnd(), has(" 403 ") && has("network.dns"));
    CHECK(rig.tunnel(server.at(), "x").read(1) == "x");
}

TEST_CASE("each address of a name is tried, past one that refuses and one that is silent") {
    const Server server(echo);
    const auto claim = [&](std::uint32_t address) {
        Fd socket(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
        const sockaddr_in at{.sin_family = AF_INET, .sin_port = htons(server.port()), .sin_addr = {htonl(address)}};
        REQUIRE(::bind(socket.get(), reinterpret_cast<const sockaddr*>(&at), sizeof at) == 0);
        return std::pair(std::move(socket), at);
    };
    const auto refusing = claim(INADDR_LOOPBACK + 1);
    const auto silent = claim(INADDR_LOOPBACK + 2);
    const Fd fillsBacklog(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
    REQUIRE(::listen(silent.first.get(), 0) == 0);
    REQUIRE(::connect(fillsBacklog.get(), reinterpret_cast<const sockaddr*>(&silent.second), sizeof silent.second) ==
            0);
    const auto threeAddresses = [](const std::string&) {
        Resolution resolution;
        for (const char* text : {"127.0.0.2", "127.0.0.3", "127.0.0.1"}) {
            resolution.addresses.push_back(IpAddress::parse(text).value());
        }
        return resolution;
    };
    EgressRig rig(policyListing({"a.test"}, true), {.lookUp = threeAddresses, .limits = {.addressTime = 50ms}});
    CHECK(rig.tunnel(server.at("a.test"), "x").read(1) == "x");
}

TEST_CASE("a target that fails gets 502, and one that takes too long 504") {
    const auto [reserved, deadPort] = bindFreePort();
    EgressRig rig(policyListing({"127.0.0.1", "gone.test"}),
                  {.lookUp = [](const std::string&) -> Resolution { throw Error("no such name"); }});
    CHECK_THAT(rig.ask("127.0.0.1:" + std::to_string(deadPort)).readToEnd(), has(" 502 ") && has("Connection refused"));
    CHECK_THAT(rig.ask("gone.test:1").readToEnd(), has(" 502 ") && has("no such name"));
    CHECK(rig.event(0).allowed);

    const StuckName stuck;
    UplinkSettings hasty = stuck.uplink();
    hasty.limits.dialTime = 20ms;
    CHECK_THAT(EgressRig(policyListing({"slow.test"}), hasty).ask("slow.test:1").readToEnd(), has(" 504 "));
}

TEST_CASE("a look-up that never ends takes one thread, and holds up neither another sandbox nor a stop") {
    const StuckName stuck;
    const Server server(echo);
    EgressRig slow(policyListing({"slow.test"}), stuck.uplink());
    std::vector<Peer> waiting;
    while (waiting.size() < 50) {
        waiting.push_back(slow.ask("slow.test:1"));
    }
    REQUIRE(eventually([&] { return stuck.timesAsked() > 0; }));
    EgressRig neighbour(policyListing({"quick.test"}, true), slow);
    CHECK(neighbour.tunnel(server.at("quick.test"), "x").read(1) == "x");
    CHECK(slow.stop().size() == waiting.size());
    CHECK(stuck.timesAsked() == 1);
}

TEST_CASE("a malformed or oversized request gets 400 and an entry that is safe to print") {
    EgressRig rig(policyListing({}));
    std::string manyFields = "CONNECT a.test:1 HTTP/1.1\r\n";
    while (manyFields.size() < 40'000) {
        manyFields += "Field: value\r\n";
    }
    const std::vector<std::string> requests{"CONNECT a.test HTTP/1.1\r\n\r\n",
                                            "CONNECT 0x7f.1:80 HTTP/1.1\r\n\r\n",
                                            "CONNECT \xc2\x9b" // NOLINT(bugprone-suspicious-missing-comma)
                                            "2J:1 HTTP/1.1\r\n\r\n",
                                            "GET http://a.test/ HTTP/1.1\r\n\r\n",
                                            "\x1b[2J\r\n\r\n",
                                            "CONNECT a.test:1 HTT",
                                            "CONNECT " + std::string(40'000, 'a'),
                                            manyFields + "\r\n"};
    for (const std::string& request : requests) {
        Peer client = rig.connect();
        client.send(request);
        client.closeWrite();
        INFO(request.substr(0, 40));
        CHECK_THAT(client.readToEnd(), has("HTTP/1.1 400 "));
    }
    CHECK_THAT(rig.event(6).reason, has("32 KiB"));
    CHECK_THAT(rig.event(7).reason, has("32 KiB"));
    for (const Logged& event : rig.stop()) {
        CHECK(!event.allowed);
        CHECK_THAT(event.target + event.reason, !has("\x1b") && !has("\xc2\x9b"));
    }
}

TEST_CASE("a header that never ends gets 408") {
    UplinkSettings hasty = loopbackUplink();
    hasty.limits.headTime = 500ms;
    EgressRig rig(policyListing({}), hasty);
    Peer client = rig.connect();
    client.send("CONNECT a.te");
    CHECK_THAT(client.readToEnd(), has(" 408 "));
}

TEST_CASE("a connection past the limit gets 503, until another has closed") {
    const Server server(echo);
    UplinkSettings tight = loopbackUplink();
    tight.limits.connectionsPerSandbox = 2;
    EgressRig rig(policyListing({server.at()}), tight);
    Peer first = rig.tunnel(server.at());
    const Peer second = rig.tunnel(server.at());
    CHECK_THAT(rig.ask(server.at()).readToEnd(), has(" 503 ") && has("2 connections"));
    CHECK(!rig.event(0).allowed);
    CHECK_NOTHROW(EgressRig(policyListing({server.at()}), rig).tunnel(server.at()));
    first.close();
    CHECK(eventually([&] { return rig.ask(server.at()).readHttp().starts_with("HTTP/1.1 200"); }));
}

TEST_CASE("stopping delivers what a workload sent as it left, and needs no word from the server") {
    std::promise<std::string> heard;
    std::promise<void> release;
    const Server server([&](Peer& peer) {
        heard.set_value(peer.readToEnd());
        release.get_future().wait_for(60s);
    });
    UplinkSettings patient = loopbackUplink();
    patient.limits.stopTime = 1h;
    EgressRig rig(policyListing({server.at()}), patient);
    Peer client = GENERATE(true, false) ? rig.connect() : Peer(rig.proxyPort());
    client.send("CONNECT " + server.at() + " HTTP/1.1\r\n\r\nlast words");
    client.close();
    const auto log = rig.stop();
    release.set_value();
    REQUIRE(log.size() == 1);
    CHECK(log[0].bytesSent == 10);
    CHECK(heard.get_future().get() == "last words");
}

TEST_CASE("a tunnel that is open at the stop is logged with its counts") {
    const Server server(echo);
    EgressRig rig(policyListing({server.at()}));
    Peer client = rig.tunnel(server.at(), "abc");
    REQUIRE(client.read(3) == "abc");
    const auto log = rig.stop();
    REQUIRE(log.size() == 1);
    CHECK(log[0].bytesReceived == 3);
}

TEST_CASE("a host port leads to the host's loopback, and is logged") {
    const Server server(echo);
    EgressRig rig(policyListing({}));
    Peer client(rig.openHostPort(server.port()));
    client.send("query");
    client.closeWrite();
    CHECK(client.readToEnd() == "query");
    CHECK(rig.event(0).kind == evidence::EgressKind::HostPort);
    CHECK(rig.event(0).target == server.at("localhost"));
    CHECK(rig.event(0).bytesSent == 5);
}

TEST_CASE("a TLS hello for an unlisted name closes the tunnel, however it is cut") {
    const Server server(echo);
    EgressRig rig(policyListing({"front.test", "also.test"}, true));
    const std::size_t recordSize = GENERATE(1, 7, 255);
    const auto answerTo = [&](const std::string& opening) {
        Peer client = rig.tunnel(server.at("front.test"), opening.substr(0, 1));
        for (std::size_t at = 1; at < opening.size(); at += 3) {
            client.send(opening.substr(at, 3));
        }
        return client.read(opening.size());
    };
    CHECK(answerTo(inRecordsOf(recordSize, helloFor("hidden.test"))).empty());
    const Logged event = rig.event(0);
    CHECK(!event.allowed);
    CHECK(event.bytesSent == 0);
    CHECK_THAT(event.reason, has("hidden.test"));
    for (const char* name : {"front.test", "Also.Test", ""}) {
        const std::string hello = inRecordsOf(recordSize, helloFor(name));
        CHECK(answerTo(hello) == hello);
    }
}

TEST_CASE("a server that speaks first is heard before the client has said anything") {
    const Server server([](Peer& peer) {
        peer.send("SSH-2.0-server\r\n");
        echo(peer);
    });
    EgressRig rig(policyListing({"git.test"}, true));
    Peer client = rig.tunnel(server.at("git.test"));
    CHECK(client.readThrough("\n") == "SSH-2.0-server\r\n");
    client.send("S");
    CHECK(client.read(1) == "S");
}

TEST_CASE("a hello is read under an odd record version too, and other binary protocols are left alone") {
    using namespace std::string_literals;
    std::string hello = helloFor("a.test");
    hello[1] = 2;
    TlsHelloReader reader;
    CHECK(reader.read(hello) == TlsHelloReader::Finding::Hello);
    CHECK(reader.serverNames() == std::vector{"a.test"s});
    CHECK(TlsHelloReader().read("\x16\0\0\0\0\0"s) == TlsHelloReader::Finding::NotTls);
}

TEST_CASE("a hello behind an alert, or without end, is unreadable, and no damage makes the reader throw") {
    using Finding = TlsHelloReader::Finding;
    using namespace std::string_literals;
    const std::string hello = helloFor("a.test");
    CHECK(TlsHelloReader().read("\x15\x03\x01\x00\x02\x01\x5a"s + hello) == Finding::Unreadable);
    CHECK(TlsHelloReader().read(inRecordsOf(200, "\x16\x03\x01..\x01\xff\xff\xff" + noise(70'000))) ==
          Finding::Unreadable);
    std::mt19937 random(4);
    for (int round = 0; round < 5000; ++round) {
        std::string damaged = hello;
        damaged[random() % damaged.size()] = static_cast<char>(random());
        REQUIRE_NOTHROW(TlsHelloReader().read(damaged));
    }
}
