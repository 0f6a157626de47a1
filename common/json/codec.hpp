#pragma once

#include "common/json/codec_fwd.hpp"
#include "common/json/json.hpp"
#include "common/sys/path.hpp"
#include "common/text/enum_names.hpp"

#include <algorithm>
#include <array>
#include <boost/describe/members.hpp>
#include <concepts>
#include <span>
#include <utility>

// JSON for structs marked with BOOST_DESCRIBE_STRUCT. A member's name is its key, less a final underscore
// (`stdout_`). An empty `optional` is left out, and a key that is left out keeps the member's default.
// This header is slow to compile: include it only at the edges.
namespace sandboxd {

namespace codec {

template <typename T>
concept Optional = std::derived_from<T, std::optional<typename T::value_type>>;
template <typename T>
concept Omissible = std::same_as<T, std::optional<typename T::value_type>>;
template <typename T>
concept Map = requires { typename T::mapped_type; };
template <typename T>
concept Path = std::same_as<T, HostPath> || std::same_as<T, SandboxPath>;
template <typename T>
concept Struct = boost::describe::has_describe_members<T>::value;

template <Struct T>
using Members = boost::describe::describe_members<T, boost::describe::mod_public | boost::describe::mod_inherited>;

template <Struct T, typename Visit>
void forEachMember(Visit visit) {
    boost::mp11::mp_for_each<Members<T>>([&](auto member) {
        const std::string_view name = member.name;
        visit(name.substr(0, name.find_last_not_of('_') + 1), member.pointer);
    });
}

/// A string if `bytes` is UTF-8, else {"hex": …}: arguments and file names may be any bytes.
Json encodeBytes(const std::string& bytes);
std::string decodeBytes(const Json& json, std::string_view key);

void require(bool holds, std::string_view key, std::string_view expected);
std::size_t decodeChoice(const Json& json, std::string_view key, const std::vector<std::string>& names);
void refuseUnknownKeys(const Json& object, std::span<const std::string_view> known);

void setMember(Json& object, std::string_view key, Json value);
/// Null if there is none.
const Json* findMember(const Json& object, std::string_view key);

// Not inlined, so that each is compiled once for a member's type, and a struct's codec is a list of calls.

template <typename T>
[[gnu::noinline]] void encodeMember(Json& object, std::string_view key, const T& value) {
    Json field = toJson(value);
    if (!field.is_null() || !Omissible<T>) {
        setMember(object, key, std::move(field));
    }
}

template <typename T>
[[gnu::noinline]] void decodeMember(const Json& object, std::string_view key, UnknownKeys unknown, T& value) {
    if (const Json* const field = findMember(object, key)) {
        value = fromJson<T>(*field, unknown, key);
    }
}

} // namespace codec

template <typename T>
Json toJson(const T& value) {
    if constexpr (std::same_as<T, Json> || std::is_arithmetic_v<T>) {
        return value;
    } else if constexpr (std::same_as<T, std::string>) {
        return codec::encodeBytes(value);
    } else if constexpr (codec::Path<T>) {
        return codec::encodeBytes(value.string());
    } else if constexpr (std::is_enum_v<T>) {
        return nameOf(value);
    } else if constexpr (codec::Optional<T>) {
        return value ? toJson(*value) : Json();
    } else if constexpr (codec::Struct<T>) {
        Json object(Json::value_t::object);
        codec::forEachMember<T>(
            [&](std::string_view key, auto member) { codec::encodeMember(object, key, value.*member); });
        return object;
    } else if constexpr (codec::Map<T>) {
        Json object(Json::value_t::object);
        for (const auto& [key, entry] : value) {
            codec::setMember(object, key, toJson(entry));
        }
        return object;
    } else {
        Json array(Json::value_t::array);
        for (const auto& entry : value) {
            array.push_back(toJson(entry));
        }
        return array;
    }
}

/// Throws Error, naming the key, when `json` has another shape than `T`.
template <typename T>
T fromJson(const Json& json, UnknownKeys unknown, std::string_view key) {
    if constexpr (std::same_as<T, Json>) {
        return json;
    } else if constexpr (std::same_as<T, bool>) {
        codec::require(json.is_boolean(), key, "true or false");
        return json.get<bool>();
    } else if constexpr (std::integral<T>) {
        codec::require(json.is_number_unsigned()
                           ? std::in_range<T>(json.get<std::uint64_t>())
                           : json.is_number_integer() && std::in_range<T>(json.get<std::int64_t>()),
                       key, "a whole number within its range");
        return json.get<T>();
    } else if constexpr (std::floating_point<T>) {
        codec::require(json.is_number(), key, "a number");
        return json.get<T>();
    } else if constexpr (std::same_as<T, std::string> || codec::Path<T>) {
        return T(codec::decodeBytes(json, key));
    } else if constexpr (std::is_enum_v<T>) {
        return static_cast<T>(codec::decodeChoice(json, key, enumNames<T>()));
    } else if constexpr (codec::Optional<T>) {
        return json.is_null() ? T() : T(fromJson<typename T::value_type>(json, unknown, key));
    } else if constexpr (codec::Struct<T>) {
        codec::require(json.is_object(), key, "an object");
        T value{};
        std::array<std::string_view, boost::mp11::mp_size<codec::Members<T>>::value> known;
        auto next = known.begin();
        codec::forEachMember<T>([&](std::string_view name, auto member) {
            *next++ = name;
            codec::decodeMember(json, name, unknown, value.*member);
        });
        if (unknown == UnknownKeys::Refuse) {
            codec::refuseUnknownKeys(json, known);
        }
        return value;
    } else if constexpr (codec::Map<T>) {
        codec::require(json.is_object(), key, "an object");
        T map;
        for (auto entry = json.begin(); entry != json.end(); ++entry) {
            map.emplace(entry.key(), fromJson<typename T::mapped_type>(entry.value(), unknown, entry.key()));
        }
        return map;
    } else {
        codec::require(json.is_array(), key, "a list");
        T list;
        for (const Json& entry : json) {
            list.insert(list.end(), fromJson<typename T::value_type>(entry, unknown, key));
        }
        return list;
    }
}

} // namespace sandboxd
