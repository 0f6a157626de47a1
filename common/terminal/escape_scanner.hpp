#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace sandboxd {

/// Splits a terminal's bytes into plain text and whole escape sequences, however they were cut on the way.
class EscapeScanner {
public:
    /// A sequence begins with ESC, and text has none. Of a very long sequence, the rest comes as text.
    using Sink = std::function<void(std::string_view piece)>;

    void feed(std::string_view bytes, const Sink& sink);
    /// The start of a sequence whose end has yet to come.
    [[nodiscard]] const std::string& unfinished() const { return sequence_; }

private:
    [[nodiscard]] bool isWhole() const;

    std::string sequence_;
};

/// Whether a terminal answers `sequence`, or acts on it beyond its screen, so that it must not be sent twice.
bool isRequest(std::string_view sequence);

} // namespace sandboxd
