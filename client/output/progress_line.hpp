#pragma once

#include "client/output/signal_action.hpp"

#include <string_view>

namespace sandboxd::client {

/// One line of stderr that is rewritten during a long call, and erased after it or at Ctrl-C. Only one may live.
class ProgressLine {
public:
    /// Ctrl-C says `whenInterrupted`, unless that is empty, and then ends the process as usual.
    explicit ProgressLine(std::string_view whenInterrupted);
    ProgressLine(const ProgressLine&) = delete;
    ProgressLine& operator=(const ProgressLine&) = delete;
    ~ProgressLine();

    /// Whether stderr is a terminal that can show it, and that no other job has.
    static bool visible();
    void show(std::string_view text);

private:
    bool shown_ = false;
    SignalAction interrupt_;
};

} // namespace sandboxd::client
