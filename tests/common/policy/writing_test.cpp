#include "common/json/json.hpp"
#include "common/text/text.hpp"
#include "tests/common/policy/dice.hpp"
#include "tests/common/policy/loading.hpp"

#include <arpa/inet.h>

namespace sandboxd::test {
namespace {

Policy randomPolicy(Dice& dice) {
    Policy policy{.id = dice.below(2) == 0 ? "12" : "null", .description = dice.awkwardText()};
    policy.enforcement.mode = dice.any<Enforcement>();
    policy.filesystem.project = dice.any<ProjectMode>();
    policy.filesystem.writable = {SandboxPath("/w" + dice.awkwardText())};
    policy.filesystem.mounts = {{"~", SandboxPath("/m" + dice.awkwardText()), dice.any<MountMode>(), true}};
    policy.network.mode = dice.any<NetworkMode>();
    if (policy.network.mode == NetworkMode::Allowlist) {
        policy.network.hosts = {parseHostRule("[::1]:80"), parseHostRule("no"), parseHostRule("127.0.0.1")};
        policy.network.hostPorts = {5432};
        policy.network.credentials = {{"KEY", {false, parseHostRule("[::1]:81"), "/v1"}, "X-Key", "a: {} #", "URL"}};
    }
    policy.resources.cpu = static_cast<double>(dice.below(100000) + 1) / 997;
    policy.resources.timeoutSeconds = dice.below(2) == 0 ? std::nullopt : std::optional(dice.below(1000) + 1);
    policy.resources.addressSpaceMb = dice.below(2) == 0 ? std::nullopt : std::optional(dice.below(1000) + 1);
    policy.process.environment = {{"NULL", dice.awkwardText()}, {"a:#", dice.awkwardText()}};
    return policy;
}

} // namespace

TEST_CASE("any policy reads back from its YAML and its JSON, and both are safe to print") {
    Dice dice(1);
    for (int round = 0; round < 200; ++round) {
        const Policy policy = randomPolicy(dice);
        const std::string json = policyToJsonText(policy);
        CHECK(parseJson(json)["description"].get<std::string>() == policy.description);
        for (const std::string& text : {json, policyToYamlText(policy)}) {
            INFO(text);
            const Policy again = policyFromText(text, "text");
            REQUIRE(policyToJsonText(again) == json);
            REQUIRE(again.process.environment == policy.process.environment);
            REQUIRE(again.resources.cpu == policy.resources.cpu);
            REQUIRE(printableLines(text) == text);
        }
    }
}

TEST_CASE("a damaged policy is read, or refused with a place") {
    Dice dice(2);
    for (int round = 0; round < 400; ++round) {
        const Policy policy = randomPolicy(dice);
        std::string text = round % 2 == 0 ? policyToYamlText(policy) : policyToJsonText(policy);
        const std::size_t place = dice.below(text.size());
        const std::size_t length = dice.below(8);
        text.replace(place, length, dice.awkwardText());
        try {
            policyFromText(text, "text");
        } catch (const Error& failure) {
            const std::string message = failure.what();
            INFO(text);
            REQUIRE(message.starts_with("text:"));
            REQUIRE(printableLines(message) == message);
        }
    }
}

TEST_CASE("a host has one spelling, and no name is one that a resolver would read as an address") {
    const Words pieces{"a",
                       "B",
                       "0",
                       "1",
                       "127",
                       "0x7f",
                       "256",
                       ".",
                       ".",
                       ":",
                       "-",
                       "80",
                       "[",
                       "]",
                       "::",
                       "%",
                       "[::1]",
                       "1.2.3.4",
                       "[::ffff:1.2.3.4]",
                       " ",
                       "*",
                       "\n",
                       ":443",
                       "é",
                       "@",
                       {'\0'}};
    Dice dice(3);
    int accepted = 0;
    for (int round = 0; round < 20000; ++round) {
        const std::string text = dice.joined(pieces, 5);
        HostRule rule;
        try {
            rule = parseHostRule(text);
        } catch (const Error&) {
            continue;
        }
        INFO(text);
        ++accepted;
        in6_addr six{};
        in_addr four{};
        REQUIRE(parseHostRule(toString(rule)) == rule);
        REQUIRE(rule.isAddress ==
                (::inet_aton(rule.host.c_str(), &four) != 0 || ::inet_pton(AF_INET6, rule.host.c_str(), &six) == 1));
        REQUIRE(rule.host.find_first_not_of("abcdefx0123456789.:-") == std::string::npos);
        REQUIRE(rule.port != 0);
    }
    CHECK(accepted > 1000);
    for (const char* text : {"", "a..b", "a:", "a:0", "a:65536", "::1", "[::1%lo]", "127.1", "010.0.0.1", "http://a"}) {
        CHECK_THROWS_AS(parseHostRule(text), Error);
    }
}

} // namespace sandboxd::test
