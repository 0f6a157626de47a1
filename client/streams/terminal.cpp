#include "client/streams/terminal.hpp"

#include "common/sys/process.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

namespace sandboxd::client {

rpc::TerminalSize terminalSize() {
    for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
        winsize size{};
        if (::ioctl(fd, TIOCGWINSZ, &size) == 0 && size.ws_row != 0 && size.ws_col != 0) {
            return {.rows = size.ws_row, .columns = size.ws_col};
        }
    }
    return {};
}

rpc::TerminalRequest terminalRequest() {
    // Only on our controlling terminal can there be a shell to return to.
    return {terminalSize(), environmentVariable("TERM").value_or("xterm"), ::tcgetpgrp(STDIN_FILENO) > 0};
}

bool inBackground() {
    const pid_t foreground = ::tcgetpgrp(STDIN_FILENO);
    return foreground > 0 && foreground != ::getpgrp();
}

bool RawMode::enter() {
    if (inBackground()) {
        return false;
    }
    termios mode{};
    if (::tcgetattr(STDIN_FILENO, &mode) == 0) {
        saved_ = saved_.value_or(mode);
        ::cfmakeraw(&mode);
        ::tcsetattr(STDIN_FILENO, TCSANOW, &mode);
    }
    return true;
}

void RawMode::leave() {
    if (saved_ && !inBackground()) {
        ::tcsetattr(STDIN_FILENO, TCSANOW, &*saved_);
    }
    saved_.reset();
}

} // namespace sandboxd::client
