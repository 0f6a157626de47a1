#include "client/cli/arguments.hpp"

#include <charconv>
#include <fmt/format.h>

namespace sandboxd::client {

void Arguments::add(std::string_view name, std::string value) {
    values_[std::string(name)].push_back(std::move(value));
}

std::optional<std::string> Arguments::value(std::string_view name) const {
    const auto found = values_.find(name);
    return found == values_.end() ? std::nullopt : std::optional(found->second.back());
}

std::string Arguments::required(std::string_view name) const {
    if (auto given = value(name)) {
        return *given;
    }
    throw UsageError(fmt::format("{} is required", name));
}

std::vector<std::string> Arguments::values(std::string_view name) const {
    const auto found = values_.find(name);
    return found == values_.end() ? std::vector<std::string>() : found->second;
}

std::optional<std::uint64_t> Arguments::number(std::string_view name, std::uint64_t least, std::uint64_t most) const {
    const auto text = value(name);
    return text ? std::optional(wholeNumber(name, *text, least, most)) : std::nullopt;
}

std::uint64_t wholeNumber(std::string_view option, std::string_view text, std::uint64_t least, std::uint64_t most) {
    std::uint64_t number = 0;
    const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (failure != std::errc() || end != text.data() + text.size() || number < least || number > most) {
        throw UsageError(fmt::format("--{} cannot be \"{}\"", option, text),
                         most == UINT64_MAX ? fmt::format("give a whole number, {} or more", least)
                                            : fmt::format("give a whole number from {} to {}", least, most));
    }
    return number;
}

} // namespace sandboxd::client
