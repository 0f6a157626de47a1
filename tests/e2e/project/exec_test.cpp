#include "tests/e2e/project/user.hpp"

#include <csignal>

namespace sandboxd::test {
namespace {

/// A run that goes on until its input ends.
struct WithLiveRun : User {
    HostPath policy = daemon.policy("live", "enforcement: {mode: best-effort}\nprocess: {user: 1234, group: 567}\n"
                                            "resources: {openFiles: 99}\nsyscalls: {deny: [mkdir, mkdirat]}\n");
    Background sandbox{daemon.ctlCommand(
        {"run", "-p", "live", "--", "sh", "-c", "echo mine >/tmp/mark; echo ready; read -r line; exit 0"})};

    WithLiveRun() { sandbox.readUntil("ready"); }

    [[nodiscard]] Command exec(const std::string& script) const {
        return daemon.ctlCommand({"exec", "last", "--", "sh", "-c", script});
    }
};

} // namespace

TEST_CASE_METHOD(WithLiveRun, "exec shares a run's files, identity, limits and filter, and has its own evidence") {
    const TempDir kept;
    const Outcome outcome = daemon.ctl({"exec", "last", "--evidence", kept / "record", "--", "sh", "-c",
                                        "cat /tmp/mark; id -u; id -g; ulimit -n; mkdir /tmp/new || exit 7"});
    CHECK(outcome.out == "mine\n1234\n567\n99\n");
    CHECK(outcome.exitCode == 7);
    CHECK(sandbox.wait().exitCode == 0);
    const Json own = parseJson(host("cat " + (kept / "record").native()));
    CHECK_THAT(own.at("violations").dump(), has("mkdir"));
    CHECK(own.at("runId").dump() != own.at("parentRunId").dump());
    CHECK_THAT(host("sandboxctl evidence show --json " + own.at("parentRunId").dump()), has("echo ready"));
    CHECK_THAT(host("sandboxctl evidence show --json " + own.at("runId").dump()), has("1234"));
}

TEST_CASE_METHOD(WithLiveRun, "an exec has its own terminal and timeout") {
    CHECK_THAT(daemon.ctl({"exec", "last", "-t", "--", "tty"}).out, has("/dev/pts/"));
    CHECK(daemon.ctl({"exec", "last", "--timeout", "1", "--", "sleep", "1000"}).exitCode == 124);
    CHECK(sandbox.wait().exitCode == 0);
}

TEST_CASE_METHOD(WithLiveRun, "an exec ends with its client, and the sandbox goes on") {
    Background client(exec("echo $$ >/tmp/pid; echo ready; exec sleep 1000"));
    client.readUntil("ready");
    const Command probe = exec("kill -0 $(cat /tmp/pid)");
    REQUIRE(run(probe).exitCode == 0);
    client.signal(SIGKILL);
    CHECK(eventually([&] { return run(probe).exitCode == 1; }));
    CHECK(sandbox.wait().exitCode == 0);
}

TEST_CASE_METHOD(WithLiveRun, "an exec says so when the sandbox ends under it") {
    Background client(exec("echo ready; exec sleep 1000"));
    client.readUntil("ready");
    sandbox.wait();
    const Outcome outcome = client.wait();
    CHECK(outcome.exitCode == 137);
    CHECK_THAT(outcome.err, has("the sandbox ended"));
    CHECK(run(exec("true")).exitCode == 125);
}

} // namespace sandboxd::test
