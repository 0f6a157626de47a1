#include "common/terminal/terminal_modes.hpp"

#include <algorithm>
#include <charconv>
#include <fmt/format.h>

namespace sandboxd {
namespace {

constexpr std::size_t maxKeyboardStack = 16;

/// Cursor keys, wrapping, the cursor, the mouse, focus, pasting, held drawing, and reports of colours and size.
constexpr std::array<unsigned, 16> lastingModes{1,    7,    9,    25,   1000, 1002, 1003, 1004,
                                                1005, 1006, 1015, 1016, 2004, 2026, 2031, 2048};

bool isOnByDefault(unsigned mode) {
    return mode == 7 || mode == 25;
}

std::string privateMode(unsigned mode, bool on) {
    return fmt::format("\x1b[?{}{}", mode, on ? 'h' : 'l');
}

std::string pushAll(const std::vector<unsigned>& stack) {
    std::string text;
    for (const unsigned flags : stack) {
        text += fmt::format("\x1b[>{}u", flags);
    }
    return text;
}

std::string popAll(const std::vector<unsigned>& stack) {
    return stack.empty() ? "" : fmt::format("\x1b[<{}u\x1b[=0u", stack.size());
}

} // namespace

std::vector<unsigned> parametersOf(std::string_view text) {
    std::vector<unsigned> numbers;
    for (std::size_t start = 0; start <= text.size(); start = std::min(text.find(';', start), text.size()) + 1) {
        std::from_chars(text.data() + start, text.data() + text.size(), numbers.emplace_back());
    }
    return numbers;
}

void TerminalModes::see(std::string_view piece) {
    if (piece == "\x1b"
                 "c") {
        *this = {};
    } else if (piece == "\x1b=" || piece == "\x1b>") {
        applicationKeypad_ = piece.back() == '=';
    } else if (piece.starts_with("\x1b[") && piece.size() > 2) {
        piece.remove_prefix(2);
        const char marker = piece.front() >= '<' && piece.front() <= '?' ? piece.front() : '\0';
        piece.remove_prefix(marker == '\0' ? 0 : 1);
        const std::size_t end = std::min(piece.find_first_not_of("0123456789;:"), piece.size());
        seeControl(marker, parametersOf(piece.substr(0, end)), piece.substr(end));
    }
}

void TerminalModes::seeControl(char marker, const std::vector<unsigned>& numbers, std::string_view end) {
    if (marker == '?' && (end == "h" || end == "l")) {
        std::ranges::for_each(numbers, [&](unsigned mode) { setPrivateMode(mode, end == "h"); });
    } else if (end == "u") {
        seeKeyboard(marker, numbers);
    } else if (marker == '>' && end == "m" && numbers[0] == 4) {
        modifyOtherKeys_ = numbers.size() > 1 ? numbers[1] : 0;
    } else if (marker == '\0' && end == " q") {
        cursorShape_ = numbers[0];
    } else if (marker == '\0' && end == "r") {
        scrollRegion_ = numbers.size() > 1;
    }
}

void TerminalModes::setPrivateMode(unsigned mode, bool on) {
    if (mode == 47 || mode == 1047 || mode == 1049) {
        otherScreen_ = on;
    } else if (on == isOnByDefault(mode)) {
        changed_.erase(mode);
    } else if (std::ranges::count(lastingModes, mode) != 0) {
        changed_.insert(mode);
    }
}

void TerminalModes::seeKeyboard(char marker, const std::vector<unsigned>& numbers) {
    std::vector<unsigned>& stack = keyboard_.at(otherScreen_ ? 1 : 0);
    if (marker == '>' && stack.size() < maxKeyboardStack) {
        stack.push_back(numbers[0]);
    } else if (marker == '<') {
        stack.resize(stack.size() - std::min<std::size_t>(stack.size(), std::max(numbers[0], 1U)));
    } else if (marker == '=') {
        unsigned& flags = stack.empty() ? stack.emplace_back() : stack.back();
        const unsigned how = numbers.size() > 1 ? numbers[1] : 1;
        flags = how == 2 ? flags | numbers[0] : how == 3 ? flags & ~numbers[0] : numbers[0];
    }
}

std::string TerminalModes::enter() const {
    std::string text = pushAll(keyboard_[0]);
    text += otherScreen_ ? privateMode(1049, true) + pushAll(keyboard_[1]) : "";
    for (const unsigned mode : changed_) {
        text += privateMode(mode, !isOnByDefault(mode));
    }
    text += modifyOtherKeys_ != 0 ? fmt::format("\x1b[>4;{}m", modifyOtherKeys_) : "";
    text += cursorShape_ != 0 ? fmt::format("\x1b[{} q", cursorShape_) : "";
    return text + (applicationKeypad_ ? "\x1b=" : "");
}

std::string TerminalModes::leave() const {
    std::string text = "\x1b[m";
    // Resetting the region moves the cursor, so that is saved meanwhile.
    text += scrollRegion_ ? "\0337\x1b[r\0338" : "";
    text += otherScreen_ ? popAll(keyboard_[1]) + privateMode(1049, false) : "";
    text += popAll(keyboard_[0]);
    for (const unsigned mode : changed_) {
        text += privateMode(mode, isOnByDefault(mode));
    }
    text += modifyOtherKeys_ != 0 ? "\x1b[>4m" : "";
    text += cursorShape_ != 0 ? "\x1b[0 q" : "";
    return text + (applicationKeypad_ ? "\x1b>" : "");
}

} // namespace sandboxd
