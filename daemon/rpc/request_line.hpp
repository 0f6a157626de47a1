#pragma once

#include "common/json/json.hpp"

#include <cstddef>
#include <string>

namespace sandboxd {

/// More than the arguments that the kernel lets one command have by default.
inline constexpr std::size_t maxRequestValues = 250'000;

/// As `parseJson`, but a line that would take many times its size in memory is refused before any is spent on it.
Json parseRequestLine(std::string line);

} // namespace sandboxd
