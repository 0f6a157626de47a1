#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// The first `bytes` of regular files. `name` is for messages.
namespace sandboxd::files {

/// Copies into an empty file. Holes stay holes, and cost no time.
void copyContents(int from, int to, std::uint64_t bytes, std::string_view name);

/// Holes that both files have cost no time.
bool sameContents(int one, int other, std::uint64_t bytes);

/// SHA-256. Holes cost as much as data.
std::string hashContents(int file, std::uint64_t bytes);

} // namespace sandboxd::files
