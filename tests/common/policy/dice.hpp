#pragma once

#include "tests/common/policy/loading.hpp"

#include <random>

namespace sandboxd::test {

class Dice {
public:
    explicit Dice(unsigned seed) : engine_(seed) {}

    std::size_t below(std::size_t bound) { return engine_() % bound; }
    std::string joined(const Words& pieces, std::size_t most) {
        std::string text;
        for (std::size_t left = below(most + 1); left > 0; --left) {
            text += pieces[below(pieces.size())];
        }
        return text;
    }
    std::string awkwardText() {
        static const Words pieces{"a",  "null", "~",  "true", "010", " ",    "\n",       "\r",     "\t",     "#",
                                  ": ", "- ",   "\"", "'",    "\\",  "{",    "]",        ",",      "&",      "!",
                                  "|",  "%",    "é",  "😀",   "/",   "\x1b", "\xc2\x85", "\u2028", "\ufeff", "\x7f"};
        return joined(pieces, 5);
    }
    template <typename Enum>
    Enum any() {
        return static_cast<Enum>(below(enumNames<Enum>().size()));
    }

private:
    std::mt19937 engine_;
};

} // namespace sandboxd::test
