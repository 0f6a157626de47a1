#pragma once

#include <cstdint>
#include <string>

namespace sandboxd::check {

/// The values are sandboxd-probe's exit codes. Any other end, such as a crash, fails the check.
enum class Reach : std::uint8_t { Succeeded = 0, Unclear = 1, Stopped = 10 };

/// How one try at something went.
struct Attempt {
    Reach reach = Reach::Unclear;
    std::string detail;
};

} // namespace sandboxd::check
