#include "tests/daemon/egress/rig.hpp"
#include "tests/support/catch.hpp"

#include <cstdlib>

using namespace sandboxd;
using namespace sandboxd::net;
using namespace sandboxd::test;

namespace {

std::string getRequest(const std::string& target, const std::string& fields = "") {
    return "GET " + target + " HTTP/1.1\r\n" + fields + "\r\n";
}

std::string roundTrip(Peer& client, const std::string& request) {
    client.send(request);
    return client.readHttp();
}

std::string roundTrip(std::uint16_t port, const std::string& request) {
    Peer client(port);
    return roundTrip(client, request);
}

/// The authority that SSL_CERT_FILE names.
const Authority& trusted() {
    static const Authority authority;
    ::setenv("SSL_CERT_FILE", authority.certificateFile().c_str(), 1);
    return authority;
}

Credential credentialFor(const std::string& origin, bool tls = true) {
    return {.secret = "API_KEY",
            .url = {.tls = tls, .origin = parseHostRule(origin), .path = "/v1"},
            .headerName = "X-Api-Key",
            .headerTemplate = "Key {}"};
}

/// Each piece is sent only when the one before has come back, so buffering anywhere would stall it.
void converse(Peer& peer) {
    peer.readThrough("\r\n\r\n");
    peer.send("HTTP/1.1 100 Continue\r\n\r\n");
    peer.readThrough("ping\r\n");
    peer.send("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n4\r\npong\r\n");
    peer.readThrough("0\r\n\r\n");
    peer.send("3\r\nend\r\n0\r\n\r\n");
}

void checkConversation(Peer client, const std::string& target) {
    client.send("POST " + target + " HTTP/1.1\r\nExpect: 100-continue\r\nTransfer-Encoding: chunked\r\n\r\n");
    CHECK_THAT(client.readHttp(), has(" 100 "));
    client.send("4\r\nping\r\n");
    CHECK_THAT(client.readThrough("pong\r\n"), has(" 200 "));
    client.send("0\r\n\r\n");
    CHECK(client.readThrough("0\r\n\r\n") == "3\r\nend\r\n0\r\n\r\n");
}

void switchToEcho(Peer& peer) {
    if (peer.readHttp().find("Upgrade: websocket") != std::string::npos) {
        peer.send("HTTP/1.1 101 Switching\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\nhi");
        echo(peer);
    }
}

void checkUpgrade(Peer client, const std::string& target) {
    CHECK_THAT(roundTrip(client, getRequest(target, "Connection: Upgrade\r\nUpgrade: websocket\r\n")),
               has(" 101 ") && has("Upgrade: websocket"));
    client.send("frame");
    CHECK(client.read(7) == "hiframe");
}

UplinkSettings behindProxy(const std::string& url, const std::string& noProxy = "") {
    UplinkSettings settings = loopbackUplink();
    settings.proxies = {.httpsProxy = Secret(url), .httpProxy = Secret(url), .noProxy = noProxy};
    return settings;
}

} // namespace

TEST_CASE("each request on a kept-alive connection is checked and logged by itself") {
    const HttpServer listed(always(httpOk("yes")));
    const HttpServer unlisted(always(httpOk("no")));
    EgressRig rig(policyListing({listed->at()}));
    const std::string allowed =
        getRequest("http://" + listed->at() + "/a?b", "Host: other.test\r\nProxy-Connection: keep-alive\r\n");
    Peer client(rig.proxyPort());
    client.send(allowed + getRequest("http://" + unlisted->at() + "/") + allowed);
    const std::string first = client.readHttp();
    CHECK(first.ends_with("yes"));
    CHECK_THAT(client.readHttp(), has(" 403 ") && has("network: {hosts: "));
    CHECK(client.readHttp() == first);

    CHECK(listed.requests().at(0) == getRequest("/a?b", "Host: " + listed->at() + "\r\n"));
    CHECK(listed->connections() == 1);
    CHECK(unlisted->connections() == 0);
    CHECK(rig.event(0).kind == evidence::EgressKind::Http);
    CHECK(rig.event(0).bytesSent == allowed.size());
    CHECK(rig.event(0).bytesReceived == first.size());
    CHECK(!rig.event(1).allowed);
    CHECK(rig.event(2).allowed);
}

TEST_CASE("a request cannot hide in another's body") {
    const HttpServer server(always(httpOk("ok")));
    EgressRig rig(policyListing({server->at()}));
    const std::string start = "POST http://" + server->at() + "/ HTTP/1.1\r\n";
    for (const char* framing : {"Content-Length: 5\r\nTransfer-Encoding: chunked\r\n", "Transfer-Encoding: gzip\r\n",
                                "Content-Length: 5\r\nContent-Length: 6\r\n", "Content-Length : 5\r\n"}) {
        INFO(framing);
        CHECK_THAT(roundTrip(rig.proxyPort(), start + framing + "\r\n0\r\n\r\n"), has(" 400 "));
    }
    CHECK(server->connections() == 0);
    roundTrip(rig.proxyPort(), start + "Connection: Content-Length\r\nContent-Length: 4\r\n\r\nGET ");
    CHECK(server.requests().at(0).ends_with("Content-Length: 4\r\n\r\nGET "));
}

TEST_CASE("large bodies pass whole in both directions") {
    const HttpServer server(
        [](const std::string& request) { return httpOk(request.substr(request.find("\r\n\r\n") + 4)); },
        trusted().issue("IP:127.0.0.1"));
    EgressRig rig(policyListing({}));
    const std::string body = noise(5'000'000);
    const std::uint16_t port = rig.openCredential(credentialFor(server->at()), "k");
    CHECK(roundTrip(port, "PUT /v1 HTTP/1.1\r\nContent-Length: 5000000\r\n\r\n" + body).ends_with(body));
}

TEST_CASE("a response keeps its meaning for HEAD, for HTTP/1.0, and when it is cut short") {
    const Server server([](Peer& peer) {
        const std::string request = peer.readHttp();
        peer.send(request.starts_with("HEAD") ? "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n"
                                              : "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nok\r\n");
        peer.send(request.starts_with("GET /whole") ? "0\r\n\r\n" : "");
    });
    EgressRig rig(policyListing({server.at()}));
    const auto answerTo = [&](const std::string& method, const std::string& rest) {
        Peer client(rig.proxyPort());
        client.send(method + " http://" + server.at() + rest + "\r\nConnection: close\r\n\r\n");
        return client.readToEnd();
    };
    CHECK(answerTo("HEAD", "/ HTTP/1.1").ends_with("Content-Length: 9\r\n\r\n"));
    CHECK(answerTo("GET", "/whole HTTP/1.0").ends_with("Connection: close\r\n\r\nok"));
    CHECK(answerTo("GET", "/cut HTTP/1.1").ends_with("2\r\nok\r\n"));
    CHECK_THAT(rig.event(2).reason, has("ended within"));
}

TEST_CASE("Expect passes, and bodies stream both ways at once") {
    const Server plain(converse);
    const Server secure(converse, trusted().issue("IP:127.0.0.1"));
    EgressRig rig(policyListing({plain.at()}));
    checkConversation(Peer(rig.proxyPort()), "http://" + plain.at() + "/");
    checkConversation(Peer(rig.openCredential(credentialFor(secure.at()), "k")), "/v1");
}

TEST_CASE("an upgraded request becomes a tunnel") {
    const Server plain(switchToEcho);
    const Server secure(switchToEcho, trusted().issue("IP:127.0.0.1"));
    EgressRig rig(policyListing({plain.at()}));
    checkUpgrade(Peer(rig.proxyPort()), "http://" + plain.at() + "/");
    checkUpgrade(Peer(rig.openCredential(credentialFor(secure.at()), "k")), "/v1");
}

TEST_CASE("the origin gets the real key once, under its own name, and the workload never does") {
    const HttpServer api(always(httpOk("answer")), trusted().issue("DNS:api.test"));
    EgressRig rig(policyListing({}, true));
    Peer client(rig.openCredential(credentialFor(api->at("api.test")), "real-key"));
    const std::string request = getRequest("/v1/models", "Host: other.test\r\nx-api-key: mine\r\nX_Api_Key: mine\r\n"
                                                         "Connection: X-Api-Key\r\nX-Forwarded-Host: other.test\r\n");
    CHECK_THAT(roundTrip(client, request), has("answer") && !has("real-key"));
    CHECK_THAT(roundTrip(client, request), has("answer"));
    CHECK(api.requests().at(1) ==
          getRequest("/v1/models", "Host: " + api->at("api.test") + "\r\nX-Api-Key: Key real-key\r\n"));
    CHECK(api->connections() == 1);
    CHECK(rig.event(0).kind == evidence::EgressKind::Credential);
    CHECK(rig.event(0).bytesSent == request.size());
}

TEST_CASE("no URL, path, method or redirect carries the key elsewhere") {
    const HttpServer other(always(httpOk("")));
    const HttpServer api(
        always("HTTP/1.1 302 Found\r\nLocation: http://" + other->at() + "/\r\nContent-Length: 0\r\n\r\n"));
    EgressRig rig(policyListing({other->at()}));
    const std::uint16_t port = rig.openCredential(credentialFor(api->at(), false), "real-key");
    for (const std::string& line : std::vector<std::string>{
             "GET http://" + other->at() + "/v1", "CONNECT " + other->at(), "GET //" + other->at() + "/v1",
             "GET /v1/../admin", "GET /admin", "TRACE /v1", "trace /v1"}) {
        INFO(line);
        CHECK_THAT(roundTrip(port, line + " HTTP/1.1\r\n\r\n"), has(" 403 "));
    }
    CHECK(api->connections() == 0);
    CHECK_THAT(roundTrip(port, getRequest("/v1")), has(" 302 "));
    CHECK_THAT(api.requests().at(0), has("real-key"));
    CHECK(other->connections() == 0);
}

TEST_CASE("a server with an untrusted certificate, or another's, gets no request") {
    const HttpServer untrusted(always(httpOk("")), Authority().issue("DNS:api.test"));
    const HttpServer misnamed(always(httpOk("")), trusted().issue("DNS:other.test"));
    EgressRig rig(policyListing({}, true));
    for (const std::string& origin : {untrusted->at("api.test"), misnamed->at("api.test"), misnamed->at()}) {
        CHECK_THAT(roundTrip(rig.openCredential(credentialFor(origin), "k"), getRequest("/v1")),
                   has(" 502 ") && has("certificate is refused"));
    }
    CHECK(untrusted.requests().empty());
    CHECK(misnamed.requests().empty());
}

TEST_CASE("a credential's name is held to the address check") {
    const HttpServer api(always(httpOk("")), trusted().issue("DNS:api.test"));
    EgressRig rig(policyListing({}));
    CHECK_THAT(roundTrip(rig.openCredential(credentialFor(api->at("api.test")), "k"), getRequest("/v1")),
               has(" 403 ") && has("allowPrivate"));
    CHECK(api->connections() == 0);
}

TEST_CASE("a key with a line break is refused, and not quoted") {
    EgressRig rig(policyListing({}));
    CHECK_THROWS_WITH(rig.openCredential(credentialFor("localhost:1"), "real-key\r\nX: y"),
                      has("API_KEY") && !has("real-key"));
}

TEST_CASE("tunnels and plain requests go through the company proxy, with its password") {
    const Server proxy([](Peer& peer) {
        const std::string request = peer.readHttp();
        peer.send(request.starts_with("CONNECT") ? "HTTP/1.1 200 OK\r\n\r\n" + request : httpOk(request));
    });
    const Server direct(echo);
    EgressRig rig(policyListing({"far.test", "near.test"}, true),
                  behindProxy("http://me:p%40ss@" + proxy.at() + "/", "near.test"));
    const auto authorized = has("Proxy-Authorization: Basic bWU6cEBzcw==\r\n");
    CHECK_THAT(rig.tunnel(direct.at("Far.Test.")).readToEnd(), has("CONNECT " + direct.at("far.test")) && authorized);
    CHECK_THAT(rig.event(0).reason, has("company proxy"));
    const std::string url = "http://" + direct.at("far.test") + "/x";
    CHECK_THAT(roundTrip(rig.proxyPort(), getRequest(url)), has("GET " + url) && authorized);
    CHECK_THAT(roundTrip(rig.proxyPort(), "TRACE " + url + " HTTP/1.1\r\n\r\n"), has(" 403 "));
    CHECK_THAT(rig.ask(direct.at("unlisted.test")).readToEnd(), has(" 403 "));
    CHECK(rig.tunnel(direct.at("near.test"), "x").read(1) == "x");
    CHECK(direct.connections() == 1);
}

TEST_CASE("a credential passes the company proxy under TLS") {
    const TlsIdentity identity = trusted().issue("DNS:api.test");
    const Server proxy([&](Peer& peer) {
        const std::string inTheClear = peer.readHttp();
        peer.send("HTTP/1.1 200 OK\r\n\r\n");
        peer.acceptTls(identity.get());
        const bool gotKey = peer.readHttp().find("real-key") != std::string::npos;
        peer.send(httpOk(inTheClear + (gotKey ? "authorized" : "")));
    });
    EgressRig rig(policyListing({}), behindProxy(proxy.at()));
    CHECK_THAT(roundTrip(rig.openCredential(credentialFor("api.test:443"), "real-key"), getRequest("/v1")),
               has("CONNECT api.test:443") && has("authorized") && !has("real-key"));
}

TEST_CASE("a company proxy that wants another password is a 502 that says so") {
    const HttpServer proxy(always("HTTP/1.1 407 Who\r\nContent-Length: 0\r\n\r\n"));
    EgressRig rig(policyListing({"far.test"}), behindProxy(proxy->at()));
    CHECK_THAT(rig.ask("far.test:443").readToEnd(), has(" 502 ") && has("HTTPS_PROXY"));
    CHECK_THAT(roundTrip(rig.proxyPort(), getRequest("http://far.test/")), has(" 502 ") && has("HTTP_PROXY"));
}

TEST_CASE("the proxy makes the TLS connection for an absolute https URL, and never reuses it for plain HTTP") {
    const HttpServer secure(always(httpOk("yes")), trusted().issue("DNS:web.test"));
    EgressRig rig(policyListing({"web.test", "other.test"}, true));
    Peer client(rig.proxyPort());
    CHECK(roundTrip(client, getRequest("https://" + secure->at("web.test") + "/a")).ends_with("yes"));
    CHECK_THAT(roundTrip(client, getRequest("http://" + secure->at("web.test") + "/b")), has(" 502 "));
    CHECK_THAT(roundTrip(rig.proxyPort(), getRequest("https://" + secure->at("other.test"))), has("certificate"));
    CHECK_THAT(roundTrip(rig.proxyPort(), getRequest("https://unlisted.test/")), has("refused unlisted.test:443"));
    CHECK(secure.requests() == std::vector{getRequest("/a", "Host: " + secure->at("web.test") + "\r\n")});
}

TEST_CASE("a list header that is repeated counts whole, in both directions") {
    const std::string hops = "Connection: A\r\nConnection: B, C\r\nA: 1\r\nB: 1\r\nC: 1\r\nD: 1\r\n";
    const HttpServer server(always("HTTP/1.1 200 OK\r\n" + hops + "Content-Length: 0\r\n\r\n"));
    EgressRig rig(policyListing({server->at()}));
    CHECK(roundTrip(rig.proxyPort(), getRequest("http://" + server->at(), hops + "Upgrade: x\r\nUpgrade: h2c\r\n")) ==
          "HTTP/1.1 200 OK\r\nConnection: keep-alive\r\nD: 1\r\nContent-Length: 0\r\n\r\n");
    CHECK(server.requests().at(0) == getRequest("/", "Host: " + server->at() + "\r\nD: 1\r\n"));
}
