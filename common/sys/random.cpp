#include "common/sys/random.hpp"

#include "common/sys/error.hpp"

#include <unistd.h>

namespace sandboxd {

std::string randomHex(std::size_t digits) {
    std::string text(digits, '\0');
    checked(::getentropy(text.data(), text.size()), "draw a random name");
    for (char& digit : text) {
        digit = "0123456789abcdef"[static_cast<unsigned char>(digit) % 16];
    }
    return text;
}

} // namespace sandboxd
