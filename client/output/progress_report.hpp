#pragma once

#include "client/output/progress_line.hpp"

#include <chrono>

namespace sandboxd::client {

/// On stderr, once work has taken a while: one line that is rewritten on a terminal, and elsewhere a line now and then.
class ProgressReport {
public:
    /// `logInterval` is for a stderr that is no terminal.
    explicit ProgressReport(std::chrono::seconds logInterval, std::string_view whenInterrupted = {});

    /// Whether it is time for `show`.
    [[nodiscard]] bool isDue() const;
    void show(std::string_view text);
    /// Before another message.
    void erase();

private:
    ProgressLine line_;
    bool rewrites_ = ProgressLine::visible();
    std::chrono::milliseconds interval_;
    std::chrono::steady_clock::time_point last_ = std::chrono::steady_clock::now();
    bool shown_ = false;
};

} // namespace sandboxd::client
