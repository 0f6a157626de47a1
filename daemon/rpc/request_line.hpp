#pragma once

#include "common/json/json.hpp"
#include "daemon/rpc/shape.hpp"

#include <cstddef>
#include <string>

namespace sandboxd {

/// More than the arguments that the kernel lets one command have by default.
inline constexpr std::size_t maxRequestValues = 250'000;

/// As `parseJson`, but a line that would take many times its size in memory is refused before any is spent on it.
Json parseRequestLine(std::string line);

/// A decoded path takes some 60 bytes for each of its components, so these have a limit too.
inline constexpr std::size_t maxRequestPathSteps = 250'000;

void refuseTooManyPathSteps(const Json& params, ShapeOf shape);

} // namespace sandboxd
