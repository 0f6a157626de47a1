#pragma once

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "tests/client/scripted_daemon.hpp"
#include "tests/support/catch.hpp"

#include <array>
#include <pty.h>
#include <unistd.h>

namespace sandboxd::test {

/// Of 111 columns by 33 rows.
struct PseudoTerminal {
    PseudoTerminal() {
        std::array<int, 2> fds{};
        const winsize size{.ws_row = 33, .ws_col = 111};
        REQUIRE(::openpty(fds.data(), &fds[1], nullptr, nullptr, &size) == 0);
        master.reset(fds[0]);
        slave.reset(fds[1]);
    }
    [[nodiscard]] bool isRaw() const {
        termios mode{};
        ::tcgetattr(slave.get(), &mode);
        return (mode.c_lflag & ICANON) == 0;
    }
    void type(std::string_view keys) const { writeAll(master.get(), keys, "the terminal"); }
    /// Waits for `text`, and returns what was shown up to its end since the last call.
    std::string readThrough(std::string_view text) const {
        INFO("waiting for " << text);
        std::string shown;
        for (char byte = 0; !shown.ends_with(text); shown += byte) {
            awaitReadable(master.get());
            checked(::read(master.get(), &byte, 1), "read the terminal");
        }
        return shown;
    }

    Fd master;
    Fd slave;
};

} // namespace sandboxd::test
