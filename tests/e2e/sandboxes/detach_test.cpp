#include "tests/e2e/project/at_terminal.hpp"
#include "tests/e2e/sandboxes/with_project.hpp"

#include <csignal>

namespace sandboxd::test {

TEST_CASE_METHOD(WithProject, "a detached command outlives its clients, and each sees the recent output") {
    const std::string id = ok({"run", "-d", "--", "sh", "-c",
                               "trap 'echo bye; exit 7' INT; echo out; echo err >&2; while sleep 0.05; do :; done"})
                               .substr(0, 12);
    const int leaving = GENERATE(SIGHUP, SIGQUIT, SIGKILL);
    Background first(daemon.ctlCommand({"attach", id}));
    first.readUntil("out\n");
    first.readErrorsUntil("err\n");
    first.signal(leaving);
    CHECK(first.wait().exitCode == (leaving == SIGKILL ? 137 : 0));

    Background second(daemon.ctlCommand({"attach", "last"}));
    second.readUntil("out\n");
    second.signal(SIGINT);
    const Outcome outcome = second.wait();
    CHECK(outcome.exitCode == 7);
    CHECK(outcome.out == "out\nbye\n");
    CHECK(ctl({"attach", id}).out == "out\nbye\n");
}

TEST_CASE_METHOD(WithProject, "a viewer that does not read holds up no detached command") {
    create();
    const std::string id =
        detach("echo ready; until test -e /tmp/go; do sleep 0.02; done; head -c 30M /dev/zero; touch /tmp/done");
    Background viewer(daemon.ctlCommand({"attach", id}));
    viewer.readUntil("ready");
    in("touch /tmp/go; until test -e /tmp/done; do sleep 0.02; done");
    CHECK(viewer.wait().exitCode == 0);
}

TEST_CASE_METHOD(WithProject, "what cannot be detached or attached to says why") {
    CHECK(ctl({"run", "-d", "--", "no-such-program"}).exitCode == 127);
    CHECK(ctl({"run", "-d", "--name", "last", "--", "true"}).exitCode == 125);
    create();
    CHECK_THAT(refused({"attach", "work"}), has("no detached command"));
    CHECK_THAT(refused({"attach", "work", "--detach-key", "q"}), has("ctrl-"));
    Background owned(daemon.ctlCommand({"run", "--", "sh", "-c", "echo ready; cat"}));
    owned.readUntil("ready");
    CHECK_THAT(refused({"attach", "last"}), has("client of its own"));
}

TEST_CASE_METHOD(WithProject, "the detach key is known in every keyboard protocol, and never reaches the command") {
    const std::string key =
        GENERATE(as<std::string>(), "\x1c", "\x1b[92;5u", "\x1b[92;133:1u", "\x1b[1098::92;5u", "\x1b[27;5;92~");
    create();
    ok({"exec", "-d", "-t", "work", "--", "sh", "-c", "stty raw -echo; printf 'ready\\033[6n'; cat >/tmp/keys"});
    CHECK(eventually([&] { return ctl(exec("test -e /tmp/keys")).exitCode == 0; }));
    Background viewer(daemon.ctlCommand({"attach", "work"}));
    CHECK(viewer.readUntil("ready") == "ready");
    const std::string others = "a\x1b[92;1u\x1b[92;5:3u\x1b[92;7u\x1b";
    viewer.write(others + key);
    const Outcome outcome = viewer.wait();
    CHECK(outcome.exitCode == 0);
    CHECK_THAT(outcome.err, has("detached"));
    CHECK(eventually([&] { return in("cat /tmp/keys") == others; }));
}

TEST_CASE_METHOD(AtTerminal, "vim is drawn again after its terminal was closed, and detaching restores the screen") {
    host("sandboxctl run -d -t --name edit -p dev -- vim -u NONE -c 'set nocp mouse=a ttymouse=sgr' notes");
    host(tmux + "new-window 'sandboxctl attach edit'");
    see("\n~");
    press("i");
    type("typed before");
    see("-- INSERT --");
    press("Escape");
    REQUIRE(eventually([&] { return host(tmux + "capture-pane -p").find("-- INSERT --") == std::string::npos; }));
    see("typed before");
    // More than is replayed, so that only a redraw can show the text. Messages of vim's own could wait for a key.
    type(R"(:call writefile([repeat("\e[m", 100000)], "/dev/tty", "bS"))");
    type(R"(:call writefile([], "/tmp/flooded"))");
    host("sandboxctl exec edit -- sh -c 'until test -e /tmp/flooded; do sleep 0.1; done'");
    host(tmux + "kill-window");

    type("sandboxctl attach edit; echo code $?");
    see("typed before");
    CHECK(host(tmux + "display -p '#{alternate_on} #{mouse_any_flag}'") == "1 1\n");
    press("'C-\\'");
    see("code 0");
    CHECK(host(tmux + "display -p '#{alternate_on} #{mouse_any_flag}'") == "0 0\n");
    type("sandboxctl attach edit; echo end $?");
    see("typed before");
    type(":wq");
    see("end 0");
    CHECK(host("sandboxctl exec edit -- cat notes") == "typed before\n\n");
}

} // namespace sandboxd::test
