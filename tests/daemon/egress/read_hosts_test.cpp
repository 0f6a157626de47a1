#include "common/policy/catalog.hpp"
#include "common/policy/url_path.hpp"
#include "daemon/egress/key_blanker.hpp"
#include "daemon/http/tls_authority.hpp"
#include "daemon/http/trust_store.hpp"
#include "tests/daemon/egress/rig.hpp"
#include "tests/support/catch.hpp"

#include <random>

using namespace sandboxd;
using namespace sandboxd::net;
using namespace sandboxd::test;

namespace {

Policy policyWithNetwork(const std::string& keys) {
    return policyFromText("id: base\nnetwork: {mode: allowlist, " + keys + "}", "base.yaml");
}

std::string statusOfRequest(Peer& client, const std::string& start) {
    client.send(start + " HTTP/1.1\r\n\r\n");
    return client.readHttp().substr(9, 3);
}

std::string randomText(std::mt19937& random, const std::vector<std::string>& parts, unsigned most) {
    std::string text;
    for (auto count = random() % most; count > 0; --count) {
        text += parts.at(random() % parts.size());
    }
    return text;
}

} // namespace

TEST_CASE("a request passes only if a rule matches it, on each route to the host") {
    const HttpServer server(always(httpOk("yes")));
    const std::string target = server->at("web.test");
    EgressRig open(policyWithNetwork("allowPrivate: true, hosts: [web.test]"));
    Peer unruled = open.tunnel(target);
    CHECK(statusOfRequest(unruled, "POST /a") == "200");

    EgressRig rig(policyWithNetwork("allowPrivate: true, hosts: [web.test], rules: [{host: WEB.test., methods: [get], "
                                    "paths: [/a/, /%62]}, {host: 'web.test:1'}]"));
    for (const bool tunnelled : {true, false}) {
        Peer client = tunnelled ? rig.tunnel(target) : Peer(rig.proxyPort());
        const std::string origin = tunnelled ? "" : "http://" + target;
        CHECK(statusOfRequest(client, "GET " + origin + "/a") == "200");
        CHECK(statusOfRequest(client, "POST " + origin + "/a") == "403");
        CHECK(statusOfRequest(client, "get " + origin + "/a") == "403");
        CHECK(statusOfRequest(client, "GET " + origin + "/ab") == "403");
        CHECK(statusOfRequest(client, "GET " + origin + "/b/c?d") == "200");
    }
    CHECK(server.requests().size() == 5);
    CHECK(rig.event(0).rule == "network.rules[0]");
    CHECK(policyFromText("id: next\n" + rig.event(1).allowWith.insert(10, "mode: allowlist, "), "next.yaml")
              .network.rules.size() == 3);
}

TEST_CASE("another name for an address with rules is refused, though it is listed") {
    const HttpServer server(always(httpOk("yes")));
    const std::string hosts = "hosts: [127.0.0.1, localhost, '[::ffff:127.0.0.1]']";
    EgressRig open(policyWithNetwork(hosts));
    EgressRig ruled(policyWithNetwork(hosts + ", rules: [{host: 127.0.0.1, methods: [GET]}]"));
    for (const char* name : {"localhost", "[::ffff:127.0.0.1]"}) {
        CHECK_THAT(open.ask(server->at(name)).readThrough("\r\n"), has(" 200 "));
        CHECK_THAT(ruled.ask(server->at(name)).readHttp(), has(" 403 ") && has("another name for 127.0.0.1"));
    }
}

TEST_CASE("a rule that could be misread is refused with its cause") {
    const auto [keys, cause] = GENERATE(
        table<std::string, std::string>({{"rules: [{host: a.test, paths: [/a/*]}]", "no pattern"},
                                         {"rules: [{host: a.test, paths: [a]}]", "not the start of a path"},
                                         {"rules: [{host: a.test, paths: [/a/%2e%2e/b]}]", "different ways"},
                                         {"rules: [{host: a.test, paths: []}]", "the list is empty"},
                                         {"rules: [{host: a.test, methods: [GET POST]}]", "not an HTTP method"},
                                         {"rules: [{host: a.test, methods: [connect]}]", "no tunnel"},
                                         {"rules: [{host: localhost}], hostPorts: [8000]", "network.hostPorts"}}));
    CHECK_THROWS_WITH(policyWithNetwork(keys), has(cause));
}

TEST_CASE("a path has one normal form, or none") {
    CHECK(normalUrlPath("/%7euser/%41/@a%2fb/\xc3\xa9 /") == "/~user/A/@a%2Fb/%C3%A9%20/");
    for (const char* path : {"", "a", "/a//b", "/a/.", "/a/%2E/b", "/a/..", "/a/%25252e%25252e", "/a/%", "/a/%zz",
                             "/a\\b", "/a/%5c..", "/a/%0a", "/a/%ff", "/a/%ef%bc%8e%ef%bc%8e/b", "/a/%25u002e"}) {
        CAPTURE(path);
        CHECK(!normalUrlPath(path));
    }
    std::mt19937 random(1);
    for (int round = 0; round < 5000; ++round) {
        const std::string path = '/' + randomText(random, {"/", "a", ".", "%2e", "%2f", "%25", "2e", ";", "%61"}, 8);
        if (const auto normal = normalUrlPath(path)) {
            CAPTURE(path);
            REQUIRE(normalUrlPath(*normal) == normal);
            REQUIRE(percentDecoded(*normal) == percentDecoded(path));
            REQUIRE((percentDecoded(percentDecoded(path)) + '/').find("/../") == std::string::npos);
        }
    }
}

TEST_CASE("how a response is cut changes nothing of what is blanked") {
    KeyBlanker blanker;
    blanker.add(Secret("ab/ab"));
    CHECK(blanker.feed("ab/ab/ab ab%2Fab ab\\/ab ab/a", false) == "******** ******* ****** ");
    CHECK(blanker.feed("", true) == "ab/a");
    std::mt19937 random(1);
    for (int round = 0; round < 2000; ++round) {
        std::string sent;
        std::string received;
        for (int piece = 0; piece < 6; ++piece) {
            const std::string bytes = randomText(random, {"ab", "/", "a", "b", "\\", "%2F"}, 5);
            sent += bytes;
            received += blanker.feed(bytes, piece == 5);
        }
        blanker.blank(sent);
        REQUIRE(received == sent);
    }
}

TEST_CASE("a trust store takes each certificate once, from a file with a BOM, CRLF and other text") {
    const std::string one = TlsAuthority().certificate();
    const std::string two = TlsAuthority().certificate();
    std::string windows = "\xef\xbb\xbf";
    for (const char letter : two) {
        windows += letter == '\n' ? "\r\n" : std::string(1, letter);
    }
    CHECK(pemTrustStore(one + "-----BEGIN CERTIFICATE-----\ncut short\n" + windows + "# a note\n" + one) == one + two);
}
