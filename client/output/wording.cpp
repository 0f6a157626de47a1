#include "client/output/wording.hpp"

#include "common/text/prefix.hpp"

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
    const std::string_view shown = prefixOf(text, std::min(limit, text.find('\n')));
    return std::string(shown) + (shown.size() < text.size() ? "..." : "");
}

} // namespace sandboxd::client
