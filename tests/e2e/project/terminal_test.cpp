#include "tests/e2e/project/at_terminal.hpp"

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

TEST_CASE_METHOD(AtTerminal, "vim and a Python prompt have the terminal's size, and follow a resize") {
    enterShell();
    type("stty size");
    see("30 100");
    type("vim -u NONE -c \"au VimResized * call setline(1, &lines . \\\"x\\\" . &columns)\" notes");
    see("[New");
    resize("-x 70 -y 20");
    see("20x70");
    type(":wq");
    see("\ninside:");
    type("python3 -q");
    see(">>>");
    resize("-x 90 -y 25");
    type("import os; all(iter(lambda: os.get_terminal_size() != (90, 25), False)) and os.get_terminal_size()");
    see("columns=90, lines=25");
}

TEST_CASE_METHOD(AtTerminal, "Ctrl-C ends the foreground job only, and Ctrl-Z stops one that fg continues") {
    enterShell();
    type("sleep 1000 &");
    type("sh -c \"echo first-\\$((1+1)); exec sleep 1000\"");
    see("first-2");
    press("C-c");
    see("^C\ninside:");
    type("echo status=$?; jobs");
    see("status=130");
    see("Running");
    type("sh -c \"echo second-\\$((1+1)); exec sed s/a/b/g\"");
    see("second-2");
    press("C-z");
    see("Stopped");
    type("fg");
    type("aaaa");
    see("bbbb");
}

TEST_CASE_METHOD(AtTerminal, "the terminal is restored however the run ends") {
    const std::string ending = GENERATE("exit", "kill", "signal", "daemon");
    CAPTURE(ending);
    daemon.project().write("session", R"sh(before=$(stty -g)
        sh -c 'echo $$ >client; exec sandboxctl run -q -t -- sh -c "stty -echo; echo ready; read -r line"'
        [ "$(stty -g)" = "$before" ] && echo restored)sh");
    type("sh session");
    see("ready");
    REQUIRE_THAT(host("stty -a -F $(" + tmux + "display -p '#{pane_tty}')"), has("-icanon"));
    if (ending == "exit") {
        press("Enter");
    } else if (ending == "kill") {
        host("sandboxctl kill last");
    } else if (ending == "signal") {
        host("kill -ALRM $(cat client)");
    } else {
        daemon.kill();
    }
    see("restored");
}

TEST_CASE_METHOD(User, "-t gives a terminal to a caller that has none") {
    CHECK(daemon.ctl({"run", "--", "test", "-t", "0"}).exitCode == 1);
    CHECK(daemon.ctl({"run", "-t", "--", "sh", "-c", "stty size </dev/tty; echo e >&2"}).out == "24 80\r\ne\r\n");
}

TEST_CASE_METHOD(User, "under -t the end of piped input reaches every reader") {
    for (const char* input : {"echo $((6*7))\n", "echo $((6*7))", "sleep 0.1; echo $((6*7))\ncat\n"}) {
        CAPTURE(input);
        const Outcome outcome = daemon.ctl({"run", "-t", "--", "bash"}, input);
        CHECK(outcome.exitCode == 0);
        CHECK_THAT(outcome.out, has("42"));
    }
    CHECK(daemon.ctl({"run", "-t", "--", "sh", "-c", "cat >/tmp/a; cat; cat; exit $(wc -c </tmp/a)"}, "abc").exitCode ==
          3);
}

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
