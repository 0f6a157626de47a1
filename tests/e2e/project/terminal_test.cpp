#include "tests/e2e/project/at_terminal.hpp"

namespace sandboxd::test {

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

} // namespace sandboxd::test
