#include "common/text/enum_names.hpp"

#include <cctype>

namespace sandboxd {

std::string hyphenated(std::string_view enumerator) {
    std::string name;
    for (const unsigned char letter : enumerator) {
        if (std::isupper(letter) != 0 && !name.empty()) {
            name += '-';
        }
        name += static_cast<char>(std::tolower(letter));
    }
    return name;
}

} // namespace sandboxd
