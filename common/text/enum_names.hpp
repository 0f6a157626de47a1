#pragma once

#include <boost/describe/enum.hpp>
#include <boost/describe/enumerators.hpp>
#include <boost/mp11/algorithm.hpp>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// An enum made with BOOST_DEFINE_ENUM_CLASS is spelled in files and messages as its enumerators are,
// in lower case with hyphens: `BestEffort` is "best-effort". Renaming one therefore changes a format.
namespace sandboxd {

std::string hyphenated(std::string_view enumerator);

template <typename Enum>
const std::vector<std::string>& enumNames() {
    static const auto names = [] {
        std::vector<std::string> found;
        boost::mp11::mp_for_each<boost::describe::describe_enumerators<Enum>>(
            [&](auto enumerator) { found.push_back(hyphenated(enumerator.name)); });
        return found;
    }();
    return names;
}

template <typename Enum>
std::vector<Enum> enumValues() {
    std::vector<Enum> values;
    boost::mp11::mp_for_each<boost::describe::describe_enumerators<Enum>>(
        [&](auto enumerator) { values.push_back(enumerator.value); });
    return values;
}

template <typename Enum>
const std::string& nameOf(Enum value) {
    return enumNames<Enum>().at(static_cast<std::size_t>(value));
}

template <typename Enum>
std::optional<Enum> enumFromName(std::string_view name) {
    for (const Enum value : enumValues<Enum>()) {
        if (nameOf(value) == name) {
            return value;
        }
    }
    return std::nullopt;
}

} // namespace sandboxd
