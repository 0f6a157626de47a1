#pragma once

#include <boost/describe/members.hpp>
#include <boost/mp11/algorithm.hpp>
#include <concepts>
#include <string>
#include <string_view>

namespace sandboxd::evidence {

/// What stands in a record in place of a secret.
inline constexpr std::string_view redactionMark = "[redacted]";

/// Calls `visit(std::string&)` for each text in a record or a part of one, so that a new field is never missed.
template <typename T, typename Visit>
void forEachText(T& value, const Visit& visit) {
    namespace describe = boost::describe;
    if constexpr (std::same_as<T, std::string>) {
        visit(value);
    } else if constexpr (describe::has_describe_members<T>::value) {
        boost::mp11::mp_for_each<describe::describe_members<T, describe::mod_public | describe::mod_inherited>>(
            [&](auto member) { forEachText(value.*member.pointer, visit); });
    } else if constexpr (requires { value.has_value(); }) {
        if (value.has_value()) {
            forEachText(*value, visit);
        }
    } else if constexpr (requires { value.second; }) {
        forEachText(value.second, visit);
    } else if constexpr (requires { value.begin(); }) {
        for (auto& entry : value) {
            forEachText(entry, visit);
        }
    } else {
        static_assert(std::is_arithmetic_v<T> || std::is_enum_v<T>, "this type may hold text");
    }
}

} // namespace sandboxd::evidence
