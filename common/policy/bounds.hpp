#pragma once

#include <cstdint>

// The largest number that each kind of policy key takes. They keep bytes and nanoseconds within 64 bits, and tasks
// within what pids.max takes.
namespace sandboxd::bounds {

inline constexpr std::uint64_t megabytes = 1'000'000'000;
inline constexpr std::uint64_t seconds = 1'000'000'000;
inline constexpr std::uint64_t outputBytes = 1'000'000'000'000'000;
inline constexpr std::uint64_t processes = 4'000'000;
inline constexpr std::uint64_t openFiles = 1'000'000'000;
inline constexpr std::uint64_t recordedBytes = 16 << 20;
inline constexpr std::uint64_t userId = 4'294'967'294;
inline constexpr double cores = 65536;

} // namespace sandboxd::bounds
