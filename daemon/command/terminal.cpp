#include "daemon/command/terminal.hpp"

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "daemon/loop/waiting.hpp"

#include <array>
#include <cstdlib>
#include <fcntl.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

namespace sandboxd {
namespace {

/// A program may take Ctrl-D for an ordinary key, and read on for ever.
constexpr int maxEndsOfInput = 100;

/// Long enough for a program to see the other size.
constexpr auto redrawPause = std::chrono::milliseconds(100);

termios modesOf(int terminal) {
    termios modes{};
    ::tcgetattr(terminal, &modes);
    return modes;
}

} // namespace

Terminal::Terminal(Loop& loop, int terminals, TerminalSize size)
    : master_(loop, openBeneath(terminals, "ptmx", O_RDWR | O_NOCTTY)), loop_(loop) {
    checked(::unlockpt(master_.get()), "unlock the terminal");
    termios modes = modesOf(master_.get());
    modes.c_iflag |= IUTF8;
    checked(::tcsetattr(master_.get(), TCSANOW, &modes), "set up the terminal");
    resize(size);
}

Fd Terminal::workloadEnd() const {
    return Fd(checked(::ioctl(master_.get(), TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC), "open the terminal"));
}

Fd Terminal::outputEnd() const {
    return duplicate(master_.get());
}

void Terminal::resize(TerminalSize size) {
    size_ = size;
    if (redraws_ == 0) {
        setSize(size);
    }
}

// Many programs ignore a SIGWINCH that finds the size unchanged.
Task<> Terminal::redraw() {
    ++redraws_;
    co_await sleepFor(redrawPause / 4); // the viewer's own size comes first
    setSize({size_.rows, static_cast<std::uint16_t>(size_.columns > 1 ? size_.columns - 1 : 2)});
    co_await sleepFor(redrawPause);
    --redraws_;
    resize(size_);
}

void Terminal::setSize(TerminalSize size) const {
    const winsize window{.ws_row = size.rows, .ws_col = size.columns};
    checked(::ioctl(master_.get(), TIOCSWINSZ, &window), "resize the terminal");
}

Task<> Terminal::type(AsyncFd input) {
    std::array<char, 1024> buffer{};
    bool midLine = false;
    while (true) {
        const std::size_t count = co_await input.read(buffer);
        if (count == 0) {
            break;
        }
        midLine = buffer.at(count - 1) != '\n';
        const bool taken = co_await master_.writeAll({buffer.data(), count});
        if (!taken) {
            co_return;
        }
    }
    co_await typeEndOfInput(midLine);
}

// A pipe's end stays, but one Ctrl-D reaches one reader, and none if the terminal changes its mode first. So another
// is typed whenever all has been read. A read wakes the master's writers, which only an edge-triggered watch shows.
Task<> Terminal::typeEndOfInput(bool midLine) {
    const Fd reader = workloadEnd();
    AsyncFd activity(loop_, Fd(checked(::epoll_create1(EPOLL_CLOEXEC), "watch the terminal")));
    epoll_event event{.events = EPOLLIN | EPOLLOUT | EPOLLET};
    checked(::epoll_ctl(activity.get(), EPOLL_CTL_ADD, master_.get(), &event), "watch the terminal");
    for (int typed = 0; typed < maxEndsOfInput;) {
        co_await activity.readable();
        ::epoll_wait(activity.get(), &event, 1, 0);
        if (pollfd unread{.fd = reader.get(), .events = POLLIN}; ::poll(&unread, 1, 0) != 0) {
            continue;
        }
        const termios modes = modesOf(master_.get());
        // To a line editor, Ctrl-D within a line means something else.
        const bool endsLine = midLine && (modes.c_lflag & ICANON) == 0;
        const cc_t key = endsLine ? cc_t{'\n'} : modes.c_cc[VEOF];
        midLine = midLine && !endsLine;
        std::ignore = ::write(master_.get(), &key, 1);
        ++typed;
    }
}

} // namespace sandboxd
