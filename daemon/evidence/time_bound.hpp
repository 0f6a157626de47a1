#pragma once

#include <chrono>
#include <string>
#include <string_view>

namespace sandboxd::evidence {

/// A time as a user types it, in the form of a record's `timestamp`: "2031-05-17", "2031-05-17 09:30",
/// RFC 3339, or an age such as "90m" or "7d". A time without an offset is UTC. Throws Error for anything else.
std::string parseTimeBound(std::string_view text,
                           std::chrono::system_clock::time_point now = std::chrono::system_clock::now());

} // namespace sandboxd::evidence
