#include "common/text/text.hpp"

#include <algorithm>
#include <array>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/erase.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <boost/nowide/utf/convert.hpp>
#include <ctime>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <numeric>
#include <vector>

namespace sandboxd {
namespace {

bool drivesTerminal(char32_t point) {
    return point < 0x20 || (point >= 0x7f && point <= 0x9f) || (point >= 0x2028 && point <= 0x202e) ||
           (point >= 0x2066 && point <= 0x2069);
}

std::string escaped(std::string_view bytes, std::u32string_view kept) {
    namespace utf = boost::nowide::utf;
    std::string text;
    while (!bytes.empty()) {
        const char* next = bytes.data();
        const char32_t point = utf::utf_traits<char>::decode(next, bytes.data() + bytes.size());
        const bool broken = point == utf::illegal || point == utf::incomplete;
        const std::size_t length = broken ? 1 : static_cast<std::size_t>(next - bytes.data());
        if (broken || (drivesTerminal(point) && kept.find(point) == std::u32string_view::npos)) {
            for (const char byte : bytes.substr(0, length)) {
                text += byte == '\n' ? "\\n" : fmt::format("\\x{:02x}", static_cast<unsigned char>(byte));
            }
        } else {
            text += bytes.substr(0, length);
        }
        bytes.remove_prefix(length);
    }
    return text;
}

std::size_t editDistance(std::string_view from, std::string_view to) {
    std::vector<std::size_t> row(to.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    for (const char letter : from) {
        std::size_t diagonal = row[0]++;
        for (std::size_t column = 1; column < row.size(); ++column) {
            const std::size_t replaced = diagonal + (letter == to[column - 1] ? 0 : 1);
            diagonal = row[column];
            row[column] = std::min({replaced, row[column] + 1, row[column - 1] + 1});
        }
    }
    return row.back();
}

} // namespace

std::string toUtf8(std::string_view bytes) {
    if (std::ranges::all_of(bytes, [](unsigned char byte) { return byte < 0x80; })) {
        return std::string(bytes);
    }
    return boost::nowide::utf::convert_string<char>(bytes.data(), bytes.data() + bytes.size());
}

std::string printable(std::string_view bytes) {
    return escaped(bytes, U"");
}

std::string printableLines(std::string_view bytes) {
    return escaped(bytes, U"\n\t");
}

std::string shellWords(std::span<const std::string> words) {
    constexpr std::string_view plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=/.,:@%";
    std::vector<std::string> quoted;
    for (const auto& word : words) {
        const bool bare = !word.empty() && word.find_first_not_of(plain) == std::string::npos;
        quoted.push_back(bare ? word : "'" + boost::replace_all_copy(word, "'", "'\\''") + "'");
    }
    return fmt::to_string(fmt::join(quoted, " "));
}

std::optional<std::string> nearestWord(std::string_view word, std::span<const std::string> candidates) {
    const std::string typed = boost::to_lower_copy(std::string(word.substr(0, 64)));
    std::optional<std::string> nearest;
    std::size_t least = std::max<std::size_t>(2, typed.size() / 3) + 1;
    for (const auto& candidate : candidates) {
        const std::string known = boost::to_lower_copy(candidate);
        std::size_t distance = editDistance(typed, known);
        if (typed.size() >= 3 && (known.starts_with(typed) || typed.starts_with(known))) {
            distance = std::min<std::size_t>(distance, 2); // "timeout" for "timeoutSeconds"
        }
        if (distance < least) {
            least = distance;
            nearest = candidate;
        }
    }
    return nearest;
}

std::string humanBytes(std::uint64_t bytes) {
    constexpr std::array units{"B", "KiB", "MiB", "GiB", "TiB"};
    auto amount = static_cast<double>(bytes);
    std::size_t unit = 0;
    for (; amount >= 1024 && unit + 1 < units.size(); ++unit) {
        amount /= 1024;
    }
    return fmt::format("{} {}", boost::erase_last_copy(fmt::format("{:.1f}", amount), ".0"), units[unit]);
}

std::string timestampOf(std::chrono::system_clock::time_point time) {
    const std::time_t seconds = std::chrono::system_clock::to_time_t(time);
    const auto milliseconds = std::chrono::duration_cast<std::chrono::milliseconds>(time.time_since_epoch()).count();
    std::tm utc{};
    ::gmtime_r(&seconds, &utc);
    return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:03}Z", utc.tm_year + 1900, utc.tm_mon + 1, utc.tm_mday,
                       utc.tm_hour, utc.tm_min, utc.tm_sec, milliseconds % 1000);
}

} // namespace sandboxd
