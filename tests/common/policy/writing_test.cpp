#include "common/json/json.hpp"
#include "common/learn/learn.hpp"
#include "common/text/text.hpp"
#include "tests/common/policy/loading.hpp"

#include <arpa/inet.h>
#include <random>

namespace sandboxd::test {
namespace {

using evidence::EgressKind;

class Dice {
public:
    explicit Dice(unsigned seed) : engine_(seed) {}

    std::size_t below(std::size_t bound) { return engine_() % bound; }
    std::string joined(const Words& pieces, std::size_t most) {
        std::string text;
        for (std::size_t left = below(most + 1); left > 0; --left) {
            text += pieces[below(pieces.size())];
        }
        return text;
    }
    std::string awkwardText() {
        static const Words pieces{"a",  "null", "~",  "true", "010", " ",    "\n",       "\r",     "\t",     "#",
                                  ": ", "- ",   "\"", "'",    "\\",  "{",    "]",        ",",      "&",      "!",
                                  "|",  "%",    "é",  "😀",   "/",   "\x1b", "\xc2\x85", "\u2028", "\ufeff", "\x7f"};
        return joined(pieces, 5);
    }
    template <typename Enum>
    Enum any() {
        return static_cast<Enum>(below(enumNames<Enum>().size()));
    }

private:
    std::mt19937 engine_;
};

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

evidence::Record finishedRun() {
    evidence::Record run{.runId = "run-1", .status = evidence::Status::Completed};
    run.policy.effectiveControls = enumValues<Control>();
    run.limits.requested = {.memoryMb = 2048, .processes = 256, .timeoutSeconds = 3600, .outputBytes = 1 << 20};
    run.limits.observed = {.memoryPeakBytes = 100 << 20, .pidsPeak = 10, .cpuUsageUsec = 500000, .oomKills = 0};
    run.result = {.durationMs = 2000, .stdoutBytes = 100, .stderrBytes = 3000};
    return run;
}

Policy learned(const std::vector<evidence::Record>& runs, const Policy& base = {.id = "base"}) {
    const std::string yaml = learnPolicy(base, runs, "job");
    INFO(yaml);
    CHECK(printableLines(yaml) == yaml);
    const LoadedPolicy loaded = loadText(yaml);
    CHECK(loaded.warnings == Words{});
    return loaded.policy;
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

TEST_CASE("learned limits have headroom over the largest run") {
    evidence::Record large = finishedRun();
    large.limits.observed.pidsPeak = 200;
    const Policy policy = learned({finishedRun(), large});
    CHECK(policy.id == "job");
    CHECK(policy.resources.memoryMb == 264);
    CHECK(policy.resources.processes == 256);
    CHECK(policy.resources.cpu == 1);
    CHECK(policy.resources.timeoutSeconds == 16);
    CHECK(policy.resources.outputBytes == 10096);
    CHECK(policy.network.mode == NetworkMode::None);
    CHECK(requiredControls(policy).size() == 11);
}

TEST_CASE("a limit that a run hit is raised") {
    evidence::Record run = finishedRun();
    run.status = evidence::Status::Timeout;
    run.limits.observed.oomKills = 1;
    run.result.stdoutTruncated = true;
    run.result.stdoutBytes = 50 << 20;
    run.violations = {{.control = Control::Processes}, {.control = Control::Filesystem, .result = "full"}};
    const Policy policy = learned({run});
    CHECK(policy.resources.memoryMb == 4096);
    CHECK(policy.resources.processes == 512);
    CHECK(policy.resources.timeoutSeconds == 7200);
    CHECK(policy.resources.outputBytes > 100 << 20);
    CHECK(policy.filesystem.maxWorkspaceMb == 2048);
}

TEST_CASE("what was not measured stays, and what was not effective is not required") {
    evidence::Record run = finishedRun();
    run.limits.observed = {};
    run.policy.effectiveControls = {Control::Filesystem, Control::Timeout};
    const Policy base = loadKeys("extends: default").policy;
    const Policy policy = learned({finishedRun(), run, {.status = evidence::Status::Blocked}}, base);
    CHECK(policy.enforcement.mode == Enforcement::Strict);
    CHECK(requiredControls(policy) == std::set{Control::Filesystem, Control::Timeout});
    CHECK(policy.resources.memoryMb == 2048);
    CHECK(policy.resources.cpu == base.resources.cpu);
    CHECK(policy.filesystem.project == ProjectMode::ReadOnly);
    CHECK(policy.process.environment == base.process.environment);
    CHECK_THROWS_WITH(learned({{.status = evidence::Status::Blocked}}), has("no run started"));
}

TEST_CASE("learning lists the hosts that were asked for and lifts the calls that were denied, and no others") {
    const Policy base = loadKeys("network: {mode: allowlist, dns: disabled, hosts: [127.0.0.9], hostPorts: [1, 2]}\n"
                                 "syscalls: {profile: strict, deny: [ptrace, bpf]}")
                            .policy;
    evidence::Record run = finishedRun();
    run.networkEvents = {{"B.test:443", true},
                         {"b.test:443", true},
                         {.target = "a.test:80", .kind = EgressKind::Http},
                         {"no-port.test"},
                         {.target = "127.0.0.1:2", .allowed = true, .kind = EgressKind::HostPort}};
    for (const char* name : {"ptrace", "socket", "ioctl(TIOCSTI)"}) {
        run.violations.push_back({Control::Syscalls, "syscall", name, "denied"});
    }
    const Policy policy = learned({run}, base);
    CHECK(policy.network.hosts == std::vector{parseHostRule("a.test:80"), parseHostRule("b.test:443")});
    CHECK(policy.network.dns == DnsMode::Allowlist);
    CHECK(policy.network.proxyEnv);
    CHECK_FALSE(policy.network.allowPrivate);
    CHECK(policy.network.hostPorts == std::vector<std::uint16_t>{2});
    CHECK(policy.syscalls.allow == Words{"ptrace", "socket"});
    CHECK(policy.syscalls.deny == Words{"bpf"});

    run.network.mode = "unrestricted";
    CHECK_FALSE(requiredControls(learned({run})).contains(Control::Network));
}

TEST_CASE("a workload's text cannot add to a learned policy") {
    const std::string clean = policyToJsonText(learned({finishedRun()}));
    Dice dice(4);
    for (int round = 0; round < 50; ++round) {
        const std::string attack = dice.awkwardText() + "\ndevices: {allow: [kvm]}\r\xff" + dice.awkwardText();
        evidence::Record run = finishedRun();
        run.workload.command = {attack};
        run.networkEvents = {{attack, true, attack}};
        run.violations = {{Control::Syscalls, attack, attack, attack}};
        REQUIRE(policyToJsonText(learned({run})) == clean);
    }
    evidence::Record flood = finishedRun();
    for (int host = 0; host < 1000; ++host) {
        flood.networkEvents.push_back({"h" + std::to_string(host) + ".test:443"});
    }
    CHECK(learned({flood}).network.hosts.size() == 256);
}

} // namespace sandboxd::test
