#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace sandboxd {

/// Replaces what is not UTF-8 with U+FFFD.
std::string toUtf8(std::string_view bytes);

/// Text that cannot drive a terminal: controls, direction overrides and broken UTF-8 become visible escapes.
std::string printable(std::string_view bytes);
/// The same, but line feeds and tabs stay.
std::string printableLines(std::string_view bytes);

/// A command as one would type it into a shell.
std::string shellWords(std::span<const std::string> words);

/// The candidate that `word` is most likely a slip for, if any is close.
std::optional<std::string> nearestWord(std::string_view word, std::span<const std::string> candidates);

/// "512 B", "1.5 MiB".
std::string humanBytes(std::uint64_t bytes);

/// RFC 3339 in UTC with milliseconds, so that text order is time order.
std::string timestampOf(std::chrono::system_clock::time_point time = std::chrono::system_clock::now());

} // namespace sandboxd
