#pragma once

#include "common/text/secret.hpp"

#include <string>
#include <string_view>
#include <vector>

namespace sandboxd::net {

/// Overwrites keys with "*" in bytes that come in pieces. The length stays, so a Content-Length stays true.
class KeyBlanker {
public:
    /// Each key is also found percent-encoded, and with the "\/" of JSON.
    void add(const Secret& key);

    /// For a text that is whole.
    void blank(std::string& text) const;
    /// Holds back only an end that could be the start of a key, and with `last` nothing.
    std::string feed(std::string piece, bool last);

private:
    [[nodiscard]] std::size_t undecidedEnd(std::string_view bytes) const;

    std::vector<std::string> forms_;
    /// As it came, and as it will go out.
    std::string held_;
    std::string heldBlanked_;
};

} // namespace sandboxd::net
