#pragma once

#include "daemon/loop/async_fd.hpp"
#include "daemon/plan/request.hpp"

namespace sandboxd {

/// A PTY of the sandbox's own /dev/pts. The daemon holds the master, so the caller's terminal stays out of reach.
class Terminal {
public:
    Terminal(Loop& loop, int terminals, TerminalSize size);

    [[nodiscard]] Fd workloadEnd() const;
    [[nodiscard]] Fd outputEnd() const;
    void resize(TerminalSize size);
    /// Makes a full-screen program draw all of its screen again, by changing the size for a moment.
    Task<> redraw();

    /// Types what comes from `input`, and Ctrl-D at its end.
    Task<> type(AsyncFd input);

private:
    Task<> typeEndOfInput(bool midLine);

    void setSize(TerminalSize size) const;

    AsyncFd master_;
    Loop& loop_;
    TerminalSize size_;
    unsigned redraws_ = 0;
};

} // namespace sandboxd
