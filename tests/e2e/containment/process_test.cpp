#include "tests/e2e/containment/scene.hpp"

#include <cerrno>
#include <fmt/format.h>
#include <sys/syscall.h>

namespace sandboxd::test {
namespace {

/// Prints the errno of the last of `times` calls with invalid arguments, and fails.
std::string calling(long number, const std::string& times = "range(1)") {
    return fmt::format("exec python3 -c 'import ctypes, itertools\nlibc = ctypes.CDLL(None, use_errno=True)\n"
                       "for _ in {}: libc.syscall({}, -1, -1, 0, 0)\nprint(ctypes.get_errno()); exit(1)'",
                       times, number);
}

bool isDenied(const Outcome& outcome) {
    return std::stoi(outcome.out) == EPERM;
}

TEST_CASE_METHOD(Scene, "the workload has the policy's user and group, and no other group") {
    const std::string script = "echo $(id -u) $(id -g) $(id -G) $(id -un)";
    CHECK(sh("", script).out == "65534 65534 65534 sandbox\n");
    CHECK(sh("process: {user: 1234, group: 567}", script).out == "1234 567 567 sandbox\n");
}

TEST_CASE_METHOD(Scene, "only the listed capabilities are kept, and none can be gained") {
    const std::string script = "echo $(grep -E '^(CapEff|CapBnd|NoNewPrivs)' /proc/self/status | cut -f 2); "
                               "python3 -c 'import socket; socket.socket().bind((\"127.0.0.1\", 80))' && echo bound";
    CHECK(sh("process: {capabilities: [NET_BIND_SERVICE]}", script).out ==
          "0000000000000400 0000000000000400 1\nbound\n");
    CHECK(sh("", script).out == "0000000000000000 0000000000000000 1\n");
    CHECK(sh("process: {user: 0}", script).out == "0000000000000000 0000000000000000 1\n");
}

TEST_CASE_METHOD(Scene, "the environment is the policy's, and what it admits of the caller's") {
    const auto variables = [&](const std::string& yaml) {
        Command asking = command(yaml, "echo $(env | cut -d = -f 1 | sort) $SET $ASKED", {"-e", "ASKED"});
        asking.environment.insert({{"ASKED", "asked"}, {"UNASKED", "unasked"}});
        return run(asking);
    };
    CHECK(variables("process: {environment: {SET: set}, allowedEnvironment: [ASKED, UNASKED]}").out ==
          "ASKED HOME PATH PWD SANDBOX_RUNTIME SET set asked\n");
    const Outcome bare = variables("");
    CHECK(bare.out == "HOME PATH PWD SANDBOX_RUNTIME\n");
    CHECK_THAT(bare.err, has("ASKED stays out"));
}

TEST_CASE_METHOD(Scene, "a secret reaches the workload, and no command line, log, state file or evidence") {
    // The search must not find its own command line, so it reads what to look for from its input.
    const auto holders = [&](const std::string& text) {
        const std::string own = daemon.home().parent_path();
        return run({.words = {"sh", "-c", "grep -rlsaF -D skip -f - /proc/[0-9]*/cmdline " + own}, .input = text}).out;
    };
    const std::string secret = "secret-of-" + host.path().filename().native();
    const std::string marker = "marker-of-" + host.path().filename().native();
    Command printing = command("process: {allowedEnvironment: [KEY]}", "echo $KEY " + marker + "; cat", {"-e", "KEY"});
    printing.environment["KEY"] = secret;
    Background workload(printing);
    REQUIRE_THAT(workload.readUntil(marker), has(secret));
    REQUIRE_THAT(holders(marker), has("/cmdline"));
    CHECK(holders(secret).empty());

    workload.wait();
    REQUIRE_THAT(holders(marker), has(daemon.stateDirectory()));
    CHECK(holders(secret).empty());
    CHECK_THAT(evidence().at("result").at("stdout").get<std::string>(), has(marker));
    CHECK_THAT(evidence().dump(), !has(secret));
}

TEST_CASE_METHOD(Scene, "openFiles limits descriptors, and cannot be raised") {
    const std::string script = "ulimit -n 200; python3 -c 'files = [open(\"/dev/null\") for _ in range(100)]'";
    REQUIRE(sh("", script).exitCode == 0);
    CHECK_THAT(sh("resources: {openFiles: 32}", script).err, has("Too many open files"));
}

TEST_CASE_METHOD(Scene, "addressSpaceMb limits what can be mapped, and cannot be raised") {
    const std::string script = "ulimit -v unlimited; python3 -c 'import mmap; mmap.mmap(-1, 256 << 20)'";
    REQUIRE(sh("", script).exitCode == 0);
    CHECK_THAT(sh("resources: {addressSpaceMb: 128}", script).err, has("Cannot allocate memory"));
}

TEST_CASE_METHOD(Scene, "a profile denies its calls, allow lifts one, and deny wins") {
    CHECK_FALSE(isDenied(sh("syscalls: {profile: none}", calling(SYS_ptrace))));
    CHECK(isDenied(sh("", calling(SYS_ptrace))));
    CHECK_FALSE(isDenied(sh("", calling(SYS_unshare))));
    CHECK(isDenied(sh("syscalls: {profile: strict}", calling(SYS_unshare))));
    CHECK_FALSE(isDenied(sh("syscalls: {allow: [ptrace]}", calling(SYS_ptrace))));
    CHECK(isDenied(sh("syscalls: {deny: [unshare]}", calling(SYS_unshare))));
    CHECK(isDenied(sh("syscalls: {allow: [ptrace], deny: [ptrace]}", calling(SYS_ptrace))));
}

TEST_CASE_METHOD(Scene, "denials are counted in one entry, and told with the flag that allows them") {
    const Outcome failed = sh("", calling(SYS_ptrace, "range(5000)"));
    const Json violations = evidence().at("violations");
    REQUIRE(violations.size() == 1);
    CHECK(violations.at(0).at("target") == "ptrace");
    CHECK(violations.at(0).at("count") == 5000);
    CHECK_THAT(failed.err, has("--set syscalls.allow+=ptrace"));
    CHECK(violations.at(0).at("allowWith") == "syscalls: {allow: [ptrace]}");

    CHECK_THAT(sh("", '(' + calling(SYS_ptrace) + "); true").err, has("succeeded, but was refused the call ptrace"));
    CHECK(evidence().at("violations").size() == 1);
}

TEST_CASE_METHOD(Scene, "a flood of denials makes one entry and starves no other run") {
    Background flood(
        command("resources: {timeoutSeconds: 120}",
                "for n in 1 2 3; do (" +
                    calling(SYS_ptrace, "(n == 1000 and print(\"flooding\", flush=True) for n in itertools.count())") +
                    ") & done; cat"));
    flood.readUntil("flooding");
    CHECK(daemon.ctl({"run", "--", "echo", "served"}).out == "served\n");
    CHECK(flood.wait().exitCode == 0);
    const Json violations = evidence().at("violations");
    REQUIRE(violations.size() == 1);
    CHECK(violations.at(0).at("count") > 1000);
}

TEST_CASE_METHOD(Scene, "the unshare runtime reports what it lacks, and a strict policy refuses it") {
    const Words unshare{"--runtime", "unshare"};
    CHECK_FALSE(isDenied(sh("", calling(SYS_ptrace), unshare)));
    CHECK(sh("network: {mode: allowlist}", "echo $(id -u) $SANDBOX_EGRESS_SOCKET; ls /run/sandbox", unshare).out ==
          "0\n");
    const Json policy = evidence().at("policy");
    CHECK_THAT(policy.at("unsupportedControls").dump(), has("capabilities") && has("syscalls"));
    CHECK_THAT(policy.at("effectiveControls").dump(), has("network") && !has("capabilities") && !has("syscalls"));

    daemon.policy("filtered", "enforcement: {requiredControls: [syscalls]}");
    CHECK(daemon.ctl({"run", "-p", "filtered", "--", "true"}).exitCode == 0);
    CHECK(daemon.ctl({"run", "-p", "filtered", "--runtime", "unshare", "--", "true"}).exitCode == 125);
}

} // namespace
} // namespace sandboxd::test
