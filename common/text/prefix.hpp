#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <string_view>

namespace sandboxd {

/// Whether a byte of UTF-8 is the first of its character.
inline bool startsCharacter(char byte) {
    return (static_cast<unsigned char>(byte) & 0xc0U) != 0x80;
}

/// At most `limit` bytes from the start of `text`, never cut within a character.
inline std::string_view prefixOf(std::string_view text, std::size_t limit) {
    while (limit > 0 && limit < text.size() && !startsCharacter(text[limit])) {
        --limit;
    }
    return text.substr(0, limit);
}

/// The length of `text` without a last character whose remaining bytes have yet to come.
inline std::size_t wholeCharacters(std::string_view text) {
    for (std::size_t back = 1; back <= std::min<std::size_t>(3, text.size()); ++back) {
        const auto length =
            static_cast<std::size_t>(std::countl_one(static_cast<unsigned char>(text[text.size() - back])));
        if (length != 1) { // 1 marks a continuation
            return length > back && length <= 4 ? text.size() - back : text.size();
        }
    }
    return text.size();
}

} // namespace sandboxd
