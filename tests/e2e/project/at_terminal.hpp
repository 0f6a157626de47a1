#pragma once

#include "tests/e2e/project/user.hpp"

namespace sandboxd::test {

/// A shell in a terminal of 100 by 30, in a tmux server of the test's own.
struct AtTerminal : User {
    TempDir sockets;
    std::string tmux = "tmux -f /dev/null -S " + (sockets / "tmux").native() + ' ';

    AtTerminal() {
        host(tmux + "new-session -d -x 100 -y 30 'PS1=host: dash -i'");
        see("host:");
    }
    AtTerminal(const AtTerminal&) = delete;
    AtTerminal& operator=(const AtTerminal&) = delete;
    ~AtTerminal() { run(shellCommand(tmux + "kill-server")); }

    void press(const std::string& key) const { host(tmux + "send-keys " + key); }
    /// `line` holds no single quote.
    void type(const std::string& line) const { press("'" + line + "' Enter"); }
    void resize(const std::string& size) const { host(tmux + "resize-window " + size); }

    void see(const std::string& text) const {
        std::string screen;
        const bool shown = eventually([&] {
            screen = run(shellCommand(tmux + "capture-pane -p -J")).out;
            return screen.find(text) != std::string::npos;
        });
        INFO("waited for " << text << " in:\n" << screen);
        REQUIRE(shown);
    }

    void enterShell() const {
        type("sandboxctl run -q -p dev -t -- env PS1=inside: bash --norc");
        see("\ninside:");
    }
};

} // namespace sandboxd::test
