// Pure functions only: nothing here opens a socket.

#include "common/policy/catalog.hpp"
#include "daemon/egress/credential_route.hpp"
#include "daemon/egress/refusal_response.hpp"
#include "daemon/http/http_parser.hpp"
#include "tests/daemon/egress/rig.hpp"
#include "tests/support/catch.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <random>

using namespace sandboxd;
using namespace sandboxd::net;
using namespace sandboxd::test;

namespace {

IpAddress ip(const std::string& text) {
    return IpAddress::parse(text).value();
}

std::optional<Destination> admitted(const Policy& policy, const std::string& target) {
    try {
        return admit(policy.network, parseTarget(target));
    } catch (const Refusal&) {
        return std::nullopt;
    }
}

std::string mutated(std::string text, std::string_view alphabet, std::mt19937& random) {
    for (auto edits = random() % 4; edits > 0; --edits) {
        const std::size_t at = random() % (text.size() + 1);
        const std::size_t removed = random() % 2;
        const std::size_t added = random() % 2;
        text.replace(at, removed, added, alphabet[random() % alphabet.size()]);
    }
    return text;
}

/// The body, when `wire` arrives in pieces of `step` bytes; none if it is not whole.
std::optional<std::string> parsedBody(const std::string& wire, std::size_t step) {
    const auto parser = HttpParser::create(HttpMessage::Request);
    std::string input;
    std::string body;
    bool inBody = false;
    for (std::size_t at = 0; at < wire.size() && !parser->done(); at += step) {
        input += wire.substr(at, step);
        inBody = inBody || parser->parseHead(input);
        body += inBody ? parser->parseBody(input) : "";
    }
    return parser->done() ? std::optional(body) : std::nullopt;
}

} // namespace

TEST_CASE("a host matches in any case and with a final dot, and only at its listed port") {
    const Policy policy = policyListing({"api.test:443", "any.test", "[::1]:80"});
    CHECK(admitted(policy, "API.Test.:443").value().text() == "api.test:443");
    CHECK(admitted(policy, "any.test:1").value().text() == "any.test:1");
    CHECK(admitted(policy, "[0:0::1]:80").value().text() == "[::1]:80");
    for (const char* other : {"api.test:444", "x.api.test:443", "api.test.x:443", "api.test", "api.test:65979",
                              "api.test@any.test:443", "api.test..:443", "any.test:0"}) {
        INFO(other);
        CHECK(!admitted(policy, other));
    }
}

TEST_CASE("odd spellings of a listed address match nothing") {
    const Policy policy = policyListing({"127.0.0.1", "localhost"});
    CHECK(admitted(policy, "127.0.0.1:80"));
    for (const char* host : {"0x7f.1", "2130706433", "127.1", "0177.0.0.1", "0x7f000001", "127.0.0.01", "0",
                             "[::ffff:127.0.0.1]", "[::1%lo]", "127.0.0.1%00"}) {
        INFO(host);
        CHECK(!admitted(policy, host + std::string(":80")));
    }
}

TEST_CASE("whatever is asked, the string that is dialled is a string of the list") {
    const std::vector<std::string> listed{"api.test:443", "a.b.test:80", "127.0.0.1:80", "[::1]:80", "x0.test:8"};
    const Policy policy = policyListing(listed);
    using namespace std::string_view_literals;
    std::mt19937 random(1);
    int passed = 0;
    for (int round = 0; round < 10'000; ++round) {
        const std::string asked = mutated(listed[random() % listed.size()], "aAT.:01x[]@/%# \0\r\xff"sv, random);
        if (const auto destination = admitted(policy, asked)) {
            INFO(asked);
            ++passed;
            in_addr spelled{};
            REQUIRE(std::ranges::count(listed, destination->text()) == 1);
            REQUIRE(destination->isAddress == IpAddress::parse(destination->host).has_value());
            REQUIRE(destination->mayBePrivate == destination->isAddress);
            REQUIRE((destination->isAddress || ::inet_aton(destination->host.c_str(), &spelled) == 0));
        }
    }
    CHECK(passed > 2000);
    CHECK(passed < 8000);
}

TEST_CASE("special ranges are not public, and their neighbours are") {
    for (const char* text :
         {"0.0.0.0",      "10.255.255.255", "100.64.0.0",  "100.127.255.255", "127.9.9.9",       "169.254.0.1",
          "172.16.0.0",   "172.31.255.255", "192.168.0.1", "224.0.0.1",       "255.255.255.255", "::",
          "::1",          "fe80::1",        "fec0::1",     "fd00::1",         "ff02::1",         "::127.0.0.1",
          "64:ff9b:1::1", "2001::1"}) {
        INFO(text);
        CHECK(!isPublic(ip(text), {}));
    }
    for (const char* text : {"9.255.255.255", "11.0.0.0", "100.63.255.255", "100.128.0.0", "172.15.255.255",
                             "172.32.0.0", "223.255.255.255", "2600::1"}) {
        INFO(text);
        CHECK(isPublic(ip(text), {}));
        CHECK(!isPublic(ip(text), std::vector{ip(text)}));
    }
}

TEST_CASE("an IPv4 address is judged the same inside any IPv6 address") {
    std::mt19937 random(2);
    int refused = 0;
    for (int round = 0; round < 1000; ++round) {
        const auto bits = static_cast<std::uint32_t>(random());
        const std::string groups = fmt::format("{:x}:{:x}", bits >> 16U, bits & 0xffffU);
        const bool verdict = isPublic(ip(ip("::ffff:" + groups).text()), {});
        refused += verdict ? 0 : 1;
        for (const std::string& text : {"64:ff9b::" + groups, "2002:" + groups + "::1", "2600::5efe:" + groups}) {
            INFO(text);
            REQUIRE(isPublic(ip(text), {}) == verdict);
        }
    }
    CHECK(refused > 50);
}

TEST_CASE("of a name's addresses only the public ones pass, unless allowPrivate is on") {
    const std::vector mixed{ip("10.0.0.1"), ip("11.0.0.1"), ip("::1")};
    const auto passing = [&](bool allowPrivate) {
        return passingAddresses(admitted(policyListing({"a.test"}, allowPrivate), "a.test:1").value(), mixed, {});
    };
    CHECK(passing(false) == std::vector{ip("11.0.0.1")});
    CHECK(passing(true) == mixed);
}

TEST_CASE("the three lines of a refusal are a policy that allows it, and keeps the rest") {
    const TempDir folder;
    folder.write("base.yaml", "id: base\nnetwork: {mode: allowlist, dns: disabled, hosts: ['[::1]:80']}\n");
    const PolicyCatalog catalog({folder.path()});
    std::string response;
    try {
        admit(catalog.loadId("base").policy.network, parseTarget("new.test:443"));
    } catch (const Refusal& refusal) {
        response = refusalResponse(refusal, {.target = "new.test:443", .policyId = "base"});
    }
    const std::string lines = response.substr(response.find("\nid: ") + 1);
    CHECK(std::ranges::count(lines, '\n') == 3);
    const Policy extended = catalog.loadFile(folder.write("mine.yaml", lines)).policy;
    CHECK(admitted(extended, "new.test:443"));
    CHECK(admitted(extended, "[::1]:80"));
}

TEST_CASE("no spelling of a path leaves a credential's own") {
    for (const char* inside : {"/v1", "/v1/", "/v1?x=../..", "/v1/a.b/c..d", "/v1/group%2Fproject", "/v1/100%25",
                               "/v1/caf%C3%A9", "/v1/a...b"}) {
        INFO(inside);
        CHECK(staysWithin(inside, "/v1"));
    }
    for (const char* outside : {"/", "/v10", "/v1/../x", "/v1/..", "/v1/%2e%2E/x", "/v1/..%2fx", "/v1/%252e%252e/x",
                                "/v1/..;/x", "/v1/..\\x", "/v1/.%20./x", "/v1/%c0%ae%c0%ae/x", "/v1/%u002e%u002e/x",
                                "/v1/%00", "/v1/%0d%0aA:b", "/v1@other.test", "http://other.test/v1", "*", ""}) {
        INFO(outside);
        CHECK(!staysWithin(outside, "/v1"));
    }
    CHECK(staysWithin("/x", ""));
    CHECK(!staysWithin("//other.test/x", ""));
    CHECK(!staysWithin("/\\other.test/x", ""));
}

TEST_CASE("NO_PROXY exempts names, their subdomains, ports and ranges, and loopback needs no entry") {
    const ProxyVariables variables{.httpsProxy = Secret("proxy.test:3128"),
                                   .noProxy = "Corp.test, .dot.test,port.test:8080,,10.0.0.0/8 fd00::1"};
    const auto direct = [&](const std::string& target) {
        return !companyProxyFor(variables, admitConfigured({}, parseTarget(target)), false);
    };
    for (const char* target : {"corp.test:1", "a.corp.test:1", "dot.test:1", "port.test:8080", "10.1.2.3:1",
                               "[fd00::1]:1", "localhost:1", "127.0.0.2:1", "[::1]:1"}) {
        INFO(target);
        CHECK(direct(target));
    }
    for (const char* target : {"notcorp.test:1", "port.test:80", "11.0.0.1:1", "[fd00::2]:1"}) {
        INFO(target);
        CHECK(!direct(target));
    }
}

TEST_CASE("a proxy variable that cannot be read is an error that does not quote it") {
    const ProxyVariables variables{.httpsProxy = Secret("socks5://me:hunter2@proxy.test")};
    CHECK_THROWS_WITH(companyProxyFor(variables, {.host = "a.test"}, false), has("HTTPS_PROXY") && !has("hunter2"));
}

TEST_CASE("a chunked body reads the same however it is cut, and damage to it is at worst an error") {
    const std::string head = "POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n";
    const std::string chunks = "1\r\na\r\n3;x=y\r\nbcd\r\n0\r\nTrailer: t\r\n\r\n";
    for (std::size_t step = 1; step < 90; ++step) {
        CHECK(parsedBody(head + chunks, step) == "abcd");
        CHECK(parsedBody(head + "0\r\n\r\n", step) == "");
    }
    std::mt19937 random(3);
    for (int round = 0; round < 5000; ++round) {
        const std::string wire = head + mutated(round % 2 == 0 ? chunks : "0\r\n\r\n", "\r\n0f;: ", random);
        try {
            const auto body = parsedBody(wire, 1 + random() % 7);
            REQUIRE(body.value_or("").size() < wire.size());
        } catch (const Error& error) {
            REQUIRE_THAT(error.what(), has("malformed HTTP"));
        }
    }
}
