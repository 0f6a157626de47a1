#pragma once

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

} // namespace sandboxd
