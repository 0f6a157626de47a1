#pragma once

#include <string>
#include <utility>

namespace sandboxd {

/// A value that must not be logged or stored. It has no formatter and no JSON form, so each use is a `reveal()`.
class Secret {
public:
    Secret() = default;
    explicit Secret(std::string value) : value_(std::move(value)) {}
    [[nodiscard]] const std::string& reveal() const { return value_; }

private:
    std::string value_;
};

} // namespace sandboxd
