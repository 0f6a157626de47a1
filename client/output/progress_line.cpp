#include "client/output/progress_line.hpp"

#include "client/output/blocking_write.hpp"
#include "common/sys/process.hpp"
#include "common/text/text.hpp"

#include <fmt/format.h>
#include <string>
#include <unistd.h>

namespace sandboxd::client {
namespace {

constexpr std::string_view eraseLine = "\r\x1b[K";

/// Written only while the handler is not set.
std::string interruptText;

void writeInterruptText(int signal) {
    [[maybe_unused]] const ssize_t written = ::write(STDERR_FILENO, interruptText.data(), interruptText.size());
    std::signal(signal, SIG_DFL);
    std::raise(signal);
}

SignalAction sayAtInterrupt(std::string_view message) {
    interruptText = ProgressLine::visible() ? eraseLine : "";
    interruptText += message.empty() ? "" : fmt::format("sandboxctl: {}\n", printable(message));
    return {SIGINT, writeInterruptText};
}

} // namespace

ProgressLine::ProgressLine(std::string_view whenInterrupted) : interrupt_(sayAtInterrupt(whenInterrupted)) {}

ProgressLine::~ProgressLine() {
    if (shown_) {
        (void)writeBlocking(STDERR_FILENO, eraseLine);
    }
}

bool ProgressLine::visible() {
    const pid_t foreground = ::tcgetpgrp(STDERR_FILENO);
    return ::isatty(STDERR_FILENO) != 0 && environmentVariable("TERM") != "dumb" &&
           (foreground <= 0 || foreground == ::getpgrp());
}

void ProgressLine::show(std::string_view text) {
    if (visible()) {
        shown_ = true;
        (void)writeBlocking(STDERR_FILENO, fmt::format("{}{}", eraseLine, printable(text)));
    }
}

} // namespace sandboxd::client
