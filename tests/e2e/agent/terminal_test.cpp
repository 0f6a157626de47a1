#include "tests/e2e/agent/with_agent.hpp"
#include "tests/e2e/project/at_terminal.hpp"

namespace sandboxd::test {
namespace {

struct AgentAtTerminal : WithAgent<AtTerminal> {
    AgentAtTerminal() {
        type(path + "export STANDIN_KEY=real-key; clear; echo ready$?");
        see("ready0");
    }
};

} // namespace

TEST_CASE_METHOD(AgentAtTerminal, "an agent takes a resize, Ctrl-C and Ctrl-Z, and outlives its terminal") {
    daemon.project().write("screen.py", R"(import os, signal, sys
def suspend(*_):
    print("suspending")
    os.kill(0, signal.SIGSTOP)
    print("continued", next(turns))
turns = iter(range(1, 99))
signal.signal(signal.SIGTSTP, suspend)
signal.signal(signal.SIGINT, lambda *_: print("interrupted"))
signal.signal(signal.SIGWINCH, lambda *_: os.write(1, b"columns %d\n" % os.get_terminal_size().columns))
print("started")
for line in sys.stdin:
    open("file", "a").write(line)
    print("heard", line.strip())
)");
    type("sandboxctl agent standin -- exec python3 screen.py");
    see("started\n");
    resize("-x 90");
    see("columns 90");
    press("C-c");
    see("interrupted");
    press("C-z");
    see("Stopped");
    type("fg");
    see("continued 1");
    type("one");
    see("heard one");
    press("'C-\\'");
    see("detached");
    type("clear; sandboxctl agent standin -- other; echo refused $?");
    see("refused 125");
    type("clear; sandboxctl changes review");
    see("still running");

    host(tmux + "new-window '" + path + "PS1=second: dash -i'");
    see("second:");
    type("sandboxctl agent standin");
    see("heard one");
    press("C-z");
    see("Stopped");
    host(tmux + "kill-window");
    type("clear; sandboxctl agent standin -- exec python3 screen.py; echo code $?");
    see("continued 2");
    press("C-d");
    see("code 0");

    type("clear; sandboxctl changes review; echo reviewed $?");
    see("[a]pply");
    type("a");
    see("reviewed 0");
    CHECK(host("cat file") == "one\none\n");
}

TEST_CASE_METHOD(AgentAtTerminal, "a URL from the environment is shown, and asked about once") {
    type("export STANDIN_URL=" + url + "/other; clear; sandboxctl agent standin -- true; echo first $?");
    see("Send the key there?");
    see(url + "/other");
    type("n");
    see("first 125");
    type("clear; echo again$?; sandboxctl agent standin -- true; echo second $?");
    see("again0");
    see("Send the key there?");
    type("y");
    see("second 0");
    type("clear; sandboxctl agent standin -- true; echo third $?");
    see("third 0");
}

} // namespace sandboxd::test
