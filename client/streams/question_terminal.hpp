#pragma once

#include "common/sys/fd.hpp"

#include <optional>
#include <string>
#include <string_view>
#include <termios.h>

namespace sandboxd::client {

/// Whether stdin or stderr is a terminal, and no other job has it.
bool personIsThere();

/// The caller's terminal, as a place for a question that a workload's output must not disturb.
class QuestionTerminal {
public:
    /// That of stdin, or else of stderr. Without one it is not `isOpen`, and does nothing.
    QuestionTerminal();
    QuestionTerminal(const QuestionTerminal&) = delete;
    QuestionTerminal& operator=(const QuestionTerminal&) = delete;
    ~QuestionTerminal() { release(); }

    [[nodiscard]] bool isOpen() const { return static_cast<bool>(fd_); }
    [[nodiscard]] int fd() const { return fd_.get(); }
    [[nodiscard]] bool inForeground() const;

    /// Takes single keys from now on, without echo. False while another job has the terminal, or asks on it.
    bool claim();
    /// Drops what was typed and not read.
    void release();

    /// Undoes whatever earlier output has set that could change the look of text, and clears all below a new line.
    /// The palette may be the user's own theme, so it is reset only `afterWorkload`.
    void reset(bool afterWorkload) const;
    void write(std::string_view bytes) const;
    /// What has been typed. It never waits, and closes a terminal that has hung up.
    std::string read();

private:
    Fd fd_;
    std::optional<termios> saved_;
};

} // namespace sandboxd::client
