#include "common/terminal/key_filter.hpp"

#include <cctype>
#include <utility>

namespace sandboxd {

void KeyFilter::feed(std::string_view bytes, Time now) {
    // The Escape key looks like the start of a sequence that never ends, and Alt-] like that of a string.
    if (lastEmpty_ - lastInput_ >= deafTime && !scanner_.unfinished().starts_with("\x1b[")) {
        scanner_ = {};
    }
    lastInput_ = now;
    for (const char byte : bytes) {
        const bool inSequence = !scanner_.unfinished().empty();
        scanner_.feed({&byte, 1}, [](std::string_view) {});
        const char key = static_cast<char>(std::tolower(static_cast<unsigned char>(byte)));
        if (candidate_ && (byte == '\r' || byte == '\n')) {
            continue; // Enter, out of habit
        }
        if (inSequence || candidate_ || keys_.find(key) == std::string::npos) {
            candidate_.reset();
            deafUntil_ = now + deafTime;
        } else if (lastEmpty_ >= deafUntil_) {
            candidate_ = key;
        }
    }
}

std::optional<char> KeyFilter::take(Time now) {
    lastEmpty_ = now;
    return now - lastInput_ >= gap ? std::exchange(candidate_, std::nullopt) : std::nullopt;
}

} // namespace sandboxd
