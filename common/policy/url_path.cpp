#include "common/policy/url_path.hpp"

#include "common/text/text.hpp"

#include <algorithm>
#include <array>
#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <cctype>
#include <charconv>
#include <fmt/format.h>
#include <utility>

namespace sandboxd {
namespace {

constexpr int maxDecodings = 3;

/// The byte of the escape that `text` starts with.
std::optional<unsigned char> escapedByte(std::string_view text) {
    unsigned char byte = 0;
    const bool escaped = text.size() >= 3 && text[0] == '%' &&
                         std::from_chars(text.data() + 1, text.data() + 3, byte, 16).ptr == text.data() + 3;
    return escaped ? std::optional(byte) : std::nullopt;
}

/// Servers differ on "\", on ";parameters" and on blanks, so ".." counts under any of those readings.
bool hasParentSegment(std::string_view path) {
    while (!path.empty()) {
        const std::string_view segment = path.substr(0, path.find_first_of("/\\"));
        const std::string_view name = segment.substr(0, segment.find_first_of(";?#"));
        if (std::ranges::count(name, '.') >= 2 && name.find_first_not_of(". \t") == std::string_view::npos) {
            return true;
        }
        path.remove_prefix(std::min(segment.size() + 1, path.size()));
    }
    return false;
}

/// Unicode's compatibility forms turn these into "." and "/".
std::string withPlainMarks(std::string path) {
    constexpr auto marks = std::to_array<std::pair<std::string_view, std::string_view>>({{"\u2024", "."},
                                                                                         {"\u2025", ".."},
                                                                                         {"\ufe30", ".."},
                                                                                         {"\ufe52", "."},
                                                                                         {"\uff0e", "."},
                                                                                         {"\uff0f", "/"},
                                                                                         {"\uff3c", "/"}});
    for (const auto& [mark, plain] : marks) {
        boost::replace_all(path, mark, plain);
    }
    return path;
}

bool isPlainPath(const std::string& path) {
    const bool namesHost = path.starts_with("//") || path.starts_with("/\\");
    const bool oddlyEncoded = toUtf8(path) != path || boost::icontains(path, "%u00");
    const bool holdsControl =
        std::ranges::any_of(path, [](unsigned char byte) { return std::iscntrl(byte) != 0 && byte != '\t'; });
    return !namesHost && !oddlyEncoded && !holdsControl && !hasParentSegment(withPlainMarks(path));
}

bool isAmong(unsigned char byte, std::string_view marks) {
    return (byte < 0x80 && std::isalnum(byte) != 0) || marks.find(static_cast<char>(byte)) != std::string_view::npos;
}

} // namespace

std::string percentDecoded(std::string_view text) {
    std::string decoded;
    while (!text.empty()) {
        const auto byte = escapedByte(text);
        decoded += byte ? static_cast<char>(*byte) : text[0];
        text.remove_prefix(byte ? 3 : 1);
    }
    return decoded;
}

bool mayLeadElsewhere(std::string_view path) {
    std::string reading(path);
    // Each server on the way may decode it once more.
    for (int decodings = 0; decodings <= maxDecodings && isPlainPath(reading); ++decodings) {
        std::string decoded = percentDecoded(reading);
        if (decoded == reading) {
            return false;
        }
        reading = std::move(decoded);
    }
    return true;
}

std::optional<std::string> normalUrlPath(std::string_view path) {
    if (!path.starts_with('/') || path.find_first_of("\\#?") != std::string_view::npos) {
        return std::nullopt;
    }
    std::string normal;
    while (!path.empty()) {
        const auto escaped = escapedByte(path);
        if (!escaped && path[0] == '%') {
            return std::nullopt;
        }
        const unsigned char byte = escaped.value_or(path[0]);
        if (isAmong(byte, escaped ? "-._~" : "-._~/!$&'()*+,;=:@[]")) {
            normal += static_cast<char>(byte);
        } else {
            normal += fmt::format("%{:02X}", byte);
        }
        path.remove_prefix(escaped ? 3 : 1);
    }
    const bool hasIdleSegment =
        normal.find("//") != std::string::npos || (normal + '/').find("/./") != std::string::npos;
    return hasIdleSegment || mayLeadElsewhere(normal) ? std::nullopt : std::optional(normal);
}

bool startsWithSegments(std::string_view path, std::string_view prefix) {
    prefix = prefix.substr(0, prefix.find_last_not_of('/') + 1);
    return path.starts_with(prefix) && (path.size() == prefix.size() || path[prefix.size()] == '/');
}

} // namespace sandboxd
