#include "client/streams/question_terminal.hpp"

#include "client/output/blocking_write.hpp"
#include "common/sys/process.hpp"

#include <array>
#include <cerrno>
#include <climits>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>
#include <utility>

namespace sandboxd::client {
namespace {

/// Until these have ended, a terminal understands nothing else.
constexpr std::string_view leaveOtherModes = "\x18\x1b\\"                // an unfinished sequence or string
                                             "\x1b\x03\x18\x1b<\x1b[4i"; // the Tektronix, VT52 and printer modes

constexpr std::string_view resetPalette = "\x1b]104\x1b\\\x1b]110\x1b\\\x1b]111\x1b\\";

/// The margins come first, since restoring the cursor restores its style too.
constexpr std::string_view resetTheRest =
    "\0337\x1b[?69l\x1b[r\x1b[=0u\0338"         // margins, and Kitty's keyboard
    "\x1b[!p\x1b[2l\x1b[4l\x1b[?7h\x1b[?25h"    // a locked keyboard, inserting, wrapping, the cursor
    "\x1b[?2026l\x1b[>4m"                       // held drawing, and xterm's keyboard
    "\x1b[?9l\x1b[?1000l\x1b[?1002l\x1b[?1003l" // the mouse
    "\x1b[?1004l"                               // reports of focus
    "\x1b]8;;\x1b\\"                            // a link
    "\r\n\x1b_Ga=d\x1b\\"                       // pictures over the text
    "\x1b(B\x0f\x1b[m\r\x1b[J";                 // the character set, the style, and all below

int callersTerminal() {
    return ::isatty(STDIN_FILENO) != 0 ? STDIN_FILENO : ::isatty(STDERR_FILENO) != 0 ? STDERR_FILENO : -1;
}

bool isInBackgroundOf(int terminal) {
    const pid_t foreground = ::tcgetpgrp(terminal);
    return foreground > 0 && foreground != ::getpgrp();
}

} // namespace

bool personIsThere() {
    const int terminal = callersTerminal();
    return terminal >= 0 && !isInBackgroundOf(terminal);
}

QuestionTerminal::QuestionTerminal() {
    // Opened anew, since the caller's descriptor must stay blocking, and may go only one way.
    constexpr int flags = O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC;
    if (std::array<char, PATH_MAX> name{}; ::ttyname_r(callersTerminal(), name.data(), name.size()) == 0) {
        fd_.reset(::open(name.data(), flags));
    }
    if (!fd_ && callersTerminal() >= 0) { // after su, the device is another user's
        fd_.reset(::open("/dev/tty", flags));
    }
}

bool QuestionTerminal::inForeground() const {
    return !isInBackgroundOf(fd_.get());
}

bool QuestionTerminal::claim() {
    if (saved_) {
        return true;
    }
    // Of two sandboxes in one job, as under make -j, only one may ask: a key cannot say which it answers.
    if (!inForeground() || ::flock(fd_.get(), LOCK_EX | LOCK_NB) != 0) {
        return false;
    }
    termios mode{};
    ::tcgetattr(fd_.get(), &mode);
    saved_ = mode;
    mode.c_lflag &= ~static_cast<tcflag_t>(ICANON | ECHO);
    mode.c_cc[VMIN] = 1;
    mode.c_cc[VTIME] = 0;
    ::tcsetattr(fd_.get(), TCSANOW, &mode);
    return true;
}

void QuestionTerminal::release() {
    if (saved_ && inForeground()) {
        ::tcflush(fd_.get(), TCIFLUSH);
        ::tcsetattr(fd_.get(), TCSANOW, &*saved_);
    }
    if (std::exchange(saved_, std::nullopt)) {
        ::flock(fd_.get(), LOCK_UN);
    }
}

void QuestionTerminal::reset(bool afterWorkload) const {
    if (environmentVariable("TERM") == "dumb") {
        write("\r\n");
        return;
    }
    write(leaveOtherModes);
    write(afterWorkload ? resetPalette : "");
    write(resetTheRest);
}

void QuestionTerminal::write(std::string_view bytes) const {
    (void)writeBlocking(fd_.get(), bytes);
}

std::string QuestionTerminal::read() {
    std::array<char, 4096> block{};
    const ssize_t count = ::read(fd_.get(), block.data(), block.size());
    if (count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR && inForeground())) {
        release();
        fd_.reset();
    }
    return {block.data(), count > 0 ? static_cast<std::size_t>(count) : 0};
}

} // namespace sandboxd::client
