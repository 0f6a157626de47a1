// The pure parts of the transparent network.

#include "daemon/egress/dns_message.hpp"
#include "daemon/egress/name_table.hpp"
#include "tests/support/catch.hpp"

#include <set>

namespace sandboxd::test {
namespace {

using namespace std::string_literals;

std::string dnsQueryFor(const std::string& packedName, char type = 1) {
    return "\x12\x34\1\0\0\1\0\0\0\0\0\0"s + packedName + "\0\0"s + type + "\0\1"s;
}

int dnsCodeOf(const std::string& query, std::optional<std::uint32_t> address = 1) {
    return net::DnsQuery::read(query).value().reply(address).at(3) & 15;
}

} // namespace

TEST_CASE("a DNS reply repeats the question as it was spelled, and has only an IPv4 address") {
    const std::string query = dnsQueryFor("\3WeB\4test");
    const auto read = net::DnsQuery::read(query).value();
    CHECK(read.question().value().name == "WeB.test");
    CHECK(read.reply(0x7f800001) ==
          "\x12\x34\x85\x80\0\1\0\1\0\0\0\0"s + query.substr(12) + "\xc0\x0c\0\1\0\1\0\0\0\x1e\0\4\x7f\x80\0\1"s);
    const std::string forV6 = dnsQueryFor("\3web\4test", 28);
    CHECK(net::DnsQuery::read(forV6).value().reply(1).size() == forV6.size());
    CHECK(dnsCodeOf(forV6) == 0);
    CHECK(dnsCodeOf(query, std::nullopt) == 3);
}

TEST_CASE("a DNS label cannot pass for two, and what is no plain query gets an error or nothing") {
    CHECK(net::DnsQuery::read(dnsQueryFor("\10web.test")).value().question().value().name == "web\\.test");
    const std::string query = dnsQueryFor("\1a");
    const auto with = [&](std::size_t at, char byte) { return std::string(query).replace(at, 1, 1, byte); };
    CHECK_FALSE(net::DnsQuery::read(query.substr(0, 11)));
    CHECK_FALSE(net::DnsQuery::read(with(2, '\x80')));
    CHECK(dnsCodeOf(with(2, '\x28')) == 4);
    for (const std::string& malformed : {with(5, 0), with(5, 2), with(12, 64), with(query.size() - 1, 3), query + "x",
                                         query.substr(0, 12) + "\xc0\x0c\0\1\0\1"s}) {
        CHECK(dnsCodeOf(malformed) == 1);
    }
}

TEST_CASE("a flood of names takes no address from a listed or a recent one, and reuses none") {
    net::NameTable table;
    const std::uint32_t listed = table.addressFor("listed", true);
    const std::uint32_t old = table.addressFor("old", false);
    const std::uint32_t busy = table.addressFor("busy", false);
    std::set<std::uint32_t> given{listed, old, busy};
    constexpr std::size_t flood = 2 * net::NameTable::maxPassingNames;
    for (std::size_t number = 0; number < flood; ++number) {
        given.insert(table.addressFor(std::to_string(number), false));
        given.insert(table.addressFor("busy", false));
    }
    CHECK(given.size() == flood + 3);
    CHECK(table.nameAt(listed) == "listed");
    CHECK(table.nameAt(busy) == "busy");
    CHECK_FALSE(table.nameAt(old));
}

} // namespace sandboxd::test
