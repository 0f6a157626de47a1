#include "daemon/sandbox/terminal.hpp"

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"

#include <array>
#include <cstdlib>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

namespace sandboxd {
namespace {

termios modesOf(int terminal) {
    termios modes{};
    ::tcgetattr(terminal, &modes);
    return modes;
}

} // namespace

Terminal::Terminal(Loop& loop, int terminals, rpc::TerminalSize size)
    : master_(loop, openBeneath(terminals, "ptmx", O_RDWR | O_NOCTTY)) {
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

void Terminal::resize(rpc::TerminalSize size) const {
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
    // In the middle of a line, the first one only ends the line.
    typeEndOfInput(midLine ? 2 : 1);
    endPending_ = (modesOf(master_.get()).c_lflag & ICANON) != 0;
}

void Terminal::noteOutput() {
    if (endPending_ && (modesOf(master_.get()).c_lflag & ICANON) == 0) {
        endPending_ = false;
        typeEndOfInput(1);
    }
}

void Terminal::typeEndOfInput(int times) const {
    const std::string keys(static_cast<std::size_t>(times), static_cast<char>(modesOf(master_.get()).c_cc[VEOF]));
    std::ignore = ::write(master_.get(), keys.data(), keys.size());
}

} // namespace sandboxd
