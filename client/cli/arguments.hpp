#pragma once

#include "common/sys/error.hpp"

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sandboxd::client {

/// A command line that makes no sense. One without a remedy gets a pointer to --help.
class UsageError : public Error {
public:
    using Error::Error;
};

/// What the user typed, by an option's long name ("policy") or an operand's name ("ID").
class Arguments {
public:
    void add(std::string_view name, std::string value);
    void setTrailing(std::vector<std::string> words) { trailing_ = std::move(words); }

    [[nodiscard]] bool has(std::string_view name) const { return values_.contains(name); }
    [[nodiscard]] std::optional<std::string> value(std::string_view name) const;
    /// For an operand that is not optional.
    [[nodiscard]] std::string required(std::string_view name) const;
    [[nodiscard]] std::vector<std::string> values(std::string_view name) const;
    /// Throws UsageError unless the option's value is a whole number in the range.
    [[nodiscard]] std::optional<std::uint64_t> number(std::string_view name, std::uint64_t least = 0,
                                                      std::uint64_t most = UINT64_MAX) const;
    /// The words after "--".
    [[nodiscard]] const std::vector<std::string>& trailing() const { return trailing_; }
    [[nodiscard]] bool json() const { return has("json"); }

private:
    std::map<std::string, std::vector<std::string>, std::less<>> values_;
    std::vector<std::string> trailing_;
};

std::uint64_t wholeNumber(std::string_view option, std::string_view text, std::uint64_t least, std::uint64_t most);

} // namespace sandboxd::client
