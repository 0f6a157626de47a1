#pragma once

#include "common/rpc/run_messages.hpp"
#include "daemon/loop/async_fd.hpp"

namespace sandboxd {

/// A PTY of the sandbox's own /dev/pts. The daemon holds the master, so the caller's terminal stays out of reach.
class Terminal {
public:
    Terminal(Loop& loop, int terminals, rpc::TerminalSize size);

    [[nodiscard]] Fd workloadEnd() const;
    [[nodiscard]] Fd outputEnd() const;
    void resize(rpc::TerminalSize size) const;

    /// Types what comes from `input`, and Ctrl-D at its end.
    Task<> type(AsyncFd input);
    /// A line editor that starts after the Ctrl-D never sees it, so it is typed again once one shows its prompt.
    void noteOutput();

private:
    void typeEndOfInput(int times) const;

    AsyncFd master_;
    bool endPending_ = false;
};

} // namespace sandboxd
