#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

namespace sandboxd {

using Json = nlohmann::json;

inline constexpr int maxJsonDepth = 32;

/// Throws Error for bad syntax and for nesting past `maxJsonDepth`.
Json parseJson(std::string_view text);

/// One line, or indented. What is not UTF-8 is replaced.
std::string dumpJson(const Json& json, int indent = -1);

} // namespace sandboxd
