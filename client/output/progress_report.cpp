#include "client/output/progress_report.hpp"

#include "client/output/console.hpp"

#include <string>
#include <utility>

namespace sandboxd::client {

ProgressReport::ProgressReport(std::chrono::seconds logInterval, std::string_view whenInterrupted)
    : line_(whenInterrupted), interval_(rewrites_ ? std::chrono::milliseconds(200) : logInterval) {}

bool ProgressReport::isDue() const {
    return std::chrono::steady_clock::now() - last_ >= interval_;
}

void ProgressReport::show(std::string_view text) {
    last_ = std::chrono::steady_clock::now();
    shown_ = rewrites_;
    if (rewrites_) {
        line_.show("sandboxctl: " + std::string(text));
    } else {
        say(text);
    }
}

void ProgressReport::erase() {
    if (std::exchange(shown_, false)) {
        line_.show("");
    }
}

} // namespace sandboxd::client
