#include "common/json/codec.hpp"

#include "common/sys/error.hpp"
#include "common/text/text.hpp"

#include <boost/algorithm/hex.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

namespace sandboxd::codec {

Json encodeBytes(const std::string& bytes) {
    if (toUtf8(bytes) == bytes) {
        return bytes;
    }
    return {{"hex", boost::algorithm::hex_lower(bytes)}};
}

std::string decodeBytes(const Json& json, std::string_view key) {
    if (json.is_string()) {
        return json.get<std::string>();
    }
    require(json.is_object() && json.contains("hex") && json["hex"].is_string(), key, "a string");
    try {
        return boost::algorithm::unhex(json["hex"].get<std::string>());
    } catch (const boost::algorithm::hex_decode_error&) {
        throw Error(fmt::format("{} must hold pairs of hexadecimal digits", key));
    }
}

void require(bool holds, std::string_view key, std::string_view expected) {
    if (!holds) {
        throw Error(fmt::format("{} must be {}", key, expected));
    }
}

std::size_t decodeChoice(const Json& json, std::string_view key, const std::vector<std::string>& names) {
    const auto found = std::ranges::find(names, decodeBytes(json, key));
    if (found == names.end()) {
        throw Error(fmt::format("{} must be one of: {}", key, fmt::join(names, ", ")));
    }
    return static_cast<std::size_t>(found - names.begin());
}

void refuseUnknownKeys(const Json& object, std::span<const std::string_view> known) {
    for (auto entry = object.begin(); entry != object.end(); ++entry) {
        if (std::ranges::find(known, entry.key()) == known.end()) {
            const auto meant = nearestWord(entry.key(), std::vector<std::string>(known.begin(), known.end()));
            throw Error(fmt::format("unknown key \"{}\"", entry.key()),
                        meant ? fmt::format("did you mean \"{}\"?", *meant) : "");
        }
    }
}

void setMember(Json& object, std::string_view key, Json value) {
    object.emplace(std::string(key), std::move(value));
}

const Json* findMember(const Json& object, std::string_view key) {
    const auto found = object.find(key);
    return found == object.end() ? nullptr : &*found;
}

} // namespace sandboxd::codec
