#pragma once

#include "common/terminal/escape_scanner.hpp"

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace sandboxd {

/// Finds, in all that a terminal sends, the one key by which a person answers a question.
///
/// A terminal also types by itself when a program asks it something, and some of its replies end in "y" or "n" or hold
/// the program's own text. So a key counts only if it comes alone, outside any escape sequence, and half a second
/// after both the question and the last input that was no answer.
class KeyFilter {
public:
    using Time = std::chrono::steady_clock::time_point;

    static constexpr std::chrono::milliseconds deafTime{500};
    /// Bytes that are closer than this came together.
    static constexpr std::chrono::milliseconds gap{50};

    /// `keys` are the answers, in lower case.
    KeyFilter(std::string keys, Time shown) : keys_(std::move(keys)), deafUntil_(shown + deafTime) {}

    void feed(std::string_view bytes, Time now);
    /// For whenever there is nothing to read. Gives the answer, once nothing has followed it for `gap`.
    std::optional<char> take(Time now);

private:
    std::string keys_;
    Time deafUntil_;
    Time lastInput_;
    /// What is read came at any time since, which on a loaded machine may be long ago.
    Time lastEmpty_;
    EscapeScanner scanner_;
    std::optional<char> candidate_;
};

} // namespace sandboxd
