#include "client/output/wording.hpp"

#include <algorithm>
#include <fmt/format.h>

namespace sandboxd::client {

std::string humanSeconds(std::uint64_t seconds) {
    const std::uint64_t minutes = seconds / 60;
    const std::uint64_t hours = minutes / 60;
    if (hours >= 24) {
        return fmt::format("{}d {}h", hours / 24, hours % 24);
    }
    if (hours > 0) {
        return fmt::format("{}h {}m", hours, minutes % 60);
    }
    return minutes > 0 ? fmt::format("{}m {}s", minutes, seconds % 60) : fmt::format("{}s", seconds);
}

std::string counted(std::uint64_t count, std::string_view noun) {
    return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string shortened(std::string_view text, std::size_t limit) {
    text = text.substr(0, text.find_last_not_of('\n') + 1);
    std::size_t end = std::min(limit, text.find('\n'));
    if (end >= text.size()) {
        return std::string(text);
    }
    while (end > 0 && (static_cast<unsigned char>(text[end]) & 0xc0U) == 0x80) { // within a character
        --end;
    }
    return std::string(text.substr(0, end)) + "...";
}

} // namespace sandboxd::client
