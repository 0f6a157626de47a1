#pragma once

#include "common/json/codec.hpp"
#include "common/sys/error.hpp"

#include <string_view>
#include <utility>

// A described struct as bytes, for another program of the same build on the same machine. It is on the path of every
// start, where building and parsing JSON cost about a millisecond.
namespace sandboxd::jail {

/// The names of all members and enumerators within `T`. Two builds that agree on it pack `T` alike.
template <typename T>
void appendLayout(std::string& out) {
    if constexpr (std::is_enum_v<T>) {
        boost::mp11::mp_for_each<boost::describe::describe_enumerators<T>>([&](auto value) { out += value.name; });
    } else if constexpr (codec::Struct<T>) {
        codec::forEachMember<T>([&](std::string_view name, auto member) {
            out += name;
            appendLayout<std::remove_reference_t<decltype(std::declval<T&>().*member)>>(out);
        });
    } else if constexpr (requires { typename T::value_type; }) {
        appendLayout<typename T::value_type>(out);
    }
    out += static_cast<char>(sizeof(T));
}

template <typename T>
void pack(std::string& out, const T& value) {
    if constexpr (std::is_arithmetic_v<T> || std::is_enum_v<T>) {
        out.append(reinterpret_cast<const char*>(&value), sizeof value);
    } else if constexpr (std::same_as<T, std::string>) {
        pack(out, value.size());
        out += value;
    } else if constexpr (codec::Path<T>) {
        pack(out, value.string());
    } else if constexpr (codec::Optional<T>) {
        pack(out, value.has_value());
        if (value) {
            pack(out, *value);
        }
    } else if constexpr (codec::Struct<T>) {
        codec::forEachMember<T>([&](std::string_view, auto member) { pack(out, value.*member); });
    } else {
        pack(out, value.size());
        for (const auto& item : value) {
            pack(out, item);
        }
    }
}

inline std::string_view takeBytes(std::string_view& in, std::size_t count) {
    if (count > in.size()) {
        throw Error("the daemon's message is cut short");
    }
    return std::exchange(in, in.substr(count)).substr(0, count);
}

/// Takes what `pack` wrote from the front of `in`.
template <typename T>
T unpack(std::string_view& in) {
    T value{};
    if constexpr (std::is_arithmetic_v<T> || std::is_enum_v<T>) {
        takeBytes(in, sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
    } else if constexpr (std::same_as<T, std::string> || codec::Path<T>) {
        value = T(takeBytes(in, unpack<std::size_t>(in)));
    } else if constexpr (codec::Optional<T>) {
        if (unpack<bool>(in)) {
            value = unpack<typename T::value_type>(in);
        }
    } else if constexpr (codec::Struct<T>) {
        codec::forEachMember<T>([&](std::string_view, auto member) {
            value.*member = unpack<std::remove_reference_t<decltype(value.*member)>>(in);
        });
    } else {
        for (auto count = unpack<std::size_t>(in); count > 0; --count) {
            value.push_back(unpack<typename T::value_type>(in));
        }
    }
    return value;
}

} // namespace sandboxd::jail
