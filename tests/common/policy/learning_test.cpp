#include "common/evidence/network_totals.hpp"
#include "common/learn/learn.hpp"
#include "common/text/text.hpp"
#include "tests/common/policy/dice.hpp"
#include "tests/common/policy/loading.hpp"

namespace sandboxd::test {
namespace {

using evidence::EgressKind;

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

TEST_CASE("hosts that only the totals have are learned, but no host port or credential becomes a host") {
    const Policy base = loadKeys("network: {mode: allowlist, hostPorts: [5432], credentials: "
                                 "[{secret: KEY, url: 'https://api.test', header: 'x-key: {}'}]}")
                            .policy;
    evidence::Record run = finishedRun();
    run.networkEvents = {{"early.test:443", true}};
    run.omitted.networkEvents = 4;
    for (const char* target : {"early.test:443", "late.test:443", "localhost:5432", "api.test:443"}) {
        evidence::addToTotals(run, {target, true});
    }
    evidence::addToTotals(run, {"looked-up.test"});
    const Policy policy = learned({run}, base);
    CHECK(policy.network.hosts == std::vector{parseHostRule("early.test:443"), parseHostRule("late.test:443")});
    CHECK(policy.network.hostPorts == base.network.hostPorts);
    CHECK(policy.network.credentials.size() == 1);
    CHECK_THAT(learnPolicy(base, std::vector{run}, "job"), has("looked-up.test"));
}

} // namespace sandboxd::test
