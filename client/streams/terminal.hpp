#pragma once

#include "common/rpc/run_messages.hpp"

#include <optional>
#include <termios.h>

namespace sandboxd::client {

/// The size of the caller's terminal, or the usual one if there is none.
rpc::TerminalSize terminalSize();
/// For a terminal like the caller's.
rpc::TerminalRequest terminalRequest();

/// Whether stdin is our controlling terminal, and another job has it.
bool inBackground();

/// Nothing tells a running job that `fg` gave it the terminal, so one that wants it has to look again.
inline constexpr int foregroundCheckMs = 100;

/// Raw mode on stdin, if that is a terminal, so that every key goes to the sandbox's own.
class RawMode {
public:
    RawMode() = default;
    RawMode(const RawMode&) = delete;
    RawMode& operator=(const RawMode&) = delete;
    ~RawMode() { leave(); }

    /// Returns false, and changes nothing, while another job has the terminal.
    bool enter();
    void leave();

private:
    std::optional<termios> saved_;
};

} // namespace sandboxd::client
