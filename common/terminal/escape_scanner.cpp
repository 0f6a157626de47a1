#include "common/terminal/escape_scanner.hpp"

#include <algorithm>

namespace sandboxd {
namespace {

constexpr char escape = '\x1b';
constexpr std::size_t maxSequenceBytes = 4096;

bool opensString(char introducer) {
    return std::string_view("]PX^_").find(introducer) != std::string_view::npos;
}

} // namespace

bool EscapeScanner::isWhole() const {
    const char last = sequence_.back();
    if (sequence_.size() == 1) {
        return false;
    }
    if (sequence_[1] == '[') {
        return sequence_.size() > 2 && (last < ' ' || last >= '@');
    }
    if (opensString(sequence_[1])) {
        return last == '\a' || sequence_.ends_with("\x1b\\");
    }
    return last < ' ' || last > '/';
}

void EscapeScanner::feed(std::string_view bytes, const Sink& sink) {
    while (!bytes.empty()) {
        if (sequence_.empty() && bytes.front() != escape) {
            const std::size_t length = std::min(bytes.find(escape), bytes.size());
            sink(bytes.substr(0, length));
            bytes.remove_prefix(length);
            continue;
        }
        // ESC ends a string, and cuts any other sequence short.
        if (bytes.front() == escape && !sequence_.empty() && (sequence_.size() == 1 || !opensString(sequence_[1]))) {
            sink(sequence_);
            sequence_.clear();
        }
        sequence_ += bytes.front();
        bytes.remove_prefix(1);
        if (isWhole() || sequence_.size() == maxSequenceBytes) {
            sink(sequence_);
            sequence_.clear();
        }
    }
}

bool isRequest(std::string_view sequence) {
    const auto startsWithAny = [&](std::initializer_list<std::string_view> starts) {
        return std::ranges::any_of(starts, [&](std::string_view start) { return sequence.starts_with(start); });
    };
    if (sequence.starts_with("\x1b[")) {
        // Device attributes, status, window and mode reports, the keyboard's flags, and the version.
        return sequence.ends_with('c') || sequence.ends_with('n') || sequence.ends_with('t') ||
               sequence.ends_with("$p") || sequence == "\x1b[?u" ||
               (sequence.starts_with("\x1b[?") && sequence.ends_with('m')) ||
               (sequence.starts_with("\x1b[>") && sequence.ends_with('q'));
    }
    // Colours, the clipboard, notifications, capabilities and settings.
    return (sequence.starts_with("\x1b]") && (sequence.ends_with("?\a") || sequence.ends_with("?\x1b\\"))) ||
           startsWithAny({"\x1b]52;", "\x1b]9;", "\x1b]777;", "\x1bP+q", "\x1bP$q", "\x1bZ"});
}

} // namespace sandboxd
