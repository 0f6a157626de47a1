#include "tests/e2e/project/at_terminal.hpp"

namespace sandboxd::test {

TEST_CASE_METHOD(AtTerminal, "Ctrl-Z returns to the user's shell, again and again, and fg goes on") {
    const std::string way = GENERATE("sandboxctl run -qt", "sandboxctl exec box -qt", "sh script");
    CAPTURE(way);
    host(R"(sandboxctl create box; echo 'sandboxctl run -qt "$@"; exit $?' >script)");
    type(way + R"( -- sh -c "echo ready-\$((1+1)); sed s/a/b/g; exit 7")");
    see("ready-2");
    for (const std::string round : {"1", "2"}) {
        press("C-z");
        see("Stopped");
        type("clear; echo outside-$((0+" + round + "))");
        see("outside-" + round + "\nhost:");
        type("fg; echo status=$?");
        type("aaaa" + round);
        see("bbbb" + round);
    }
    press("C-d");
    see("status=7");
}

TEST_CASE_METHOD(AtTerminal, "vim puts the screen back at Ctrl-Z, and draws it again at fg") {
    host("echo the-text >file");
    type("echo before-$((1+1)); sandboxctl run -qt -- vim -u NONE -R file");
    see("the-text");
    press("C-z");
    see("Stopped");
    CHECK_THAT(host(tmux + "capture-pane -p"), has("before-2") && !has("the-text"));
    type("fg");
    see("the-text");
    type(":q");
    see("before-2");
}

TEST_CASE_METHOD(AtTerminal, "a stopped command is really stopped, and a stop from outside needs only one fg") {
    type("sandboxctl run -qt -- sh -c \"echo ready-\\$((1+1)); exec sed s/a/b/g\"");
    see("ready-2");
    if (GENERATE(false, true)) {
        press("C-z");
    } else {
        host("kill -TSTP $(ps -o tpgid= -p $(" + tmux + "display -p '#{pane_pid}'))");
    }
    see("Stopped");
    CHECK(eventually([&] { return host("sandboxctl exec last -- ps -o state= -C sed") == "T\n"; }));
    type("fg");
    type("aaaa");
    see("bbbb");
}

TEST_CASE_METHOD(AtTerminal, "the process that makes Ctrl-Z work changes no status, and gives the workload nothing") {
    const auto [script, shown] = GENERATE(table<std::string, std::string>(
        {{"exit 139", "exited with code 139"},
         {"kill -SEGV $$", "killed by SIGSEGV"},
         {"trap '' HUP; kill -9 $PPID; sleep 0.2; exit 5", "exited with code 5"},
         {"kill -TERM $PPID; grep -q sandboxd-tty /proc/$PPID/comm && head -c 1 /proc/$$/environ || exit 1;"
          "head -c 1 /proc/$PPID/environ || ls /proc/$PPID/fd/0 || exit 6",
          "exited with code 6"}}));
    daemon.project().write("script", script);
    type("sandboxctl run -qt -- sh script; echo ended-$((1+1))");
    see("ended-2");
    CHECK(daemon.call("evidence.show", {{"id", "last"}}).at("result").at("reason") == shown);
    type("sandboxctl run -qt -- no-such-program; echo status=$?");
    see("status=127");
}

TEST_CASE_METHOD(User, "with no shell to return to, Ctrl-Z stops nothing") {
    // A terminal drops its unread output at Ctrl-Z, so the command prints only after the line behind that key.
    CHECK_THAT(host(R"(printf '\032\n' | sandboxctl run -qt -- sh -c 'read line; kill -TSTP 0; echo went on')"),
               has("went on"));
}

} // namespace sandboxd::test
