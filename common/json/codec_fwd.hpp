#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string_view>

// What codec.hpp defines, for a header that gives one of its types a codec of its own.
namespace sandboxd {

using Json = nlohmann::json;

/// Requests are strict, so that a slip is never silence. Replies and stored data may come from a later release.
enum class UnknownKeys { Refuse, Ignore };

template <typename T>
Json toJson(const T& value);

template <typename T>
T fromJson(const Json& json, UnknownKeys unknown = UnknownKeys::Ignore, std::string_view key = "the value");

} // namespace sandboxd
