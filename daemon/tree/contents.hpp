#pragma once

#include "daemon/tree/progress.hpp"

#include <cstdint>
#include <string>
#include <string_view>

// The first `bytes` of regular files. `name` is for messages.
namespace sandboxd::files {

/// Copies into an empty file, by reflink where the file system can. Holes stay holes, and cost no time.
void copyContents(int from, int to, std::uint64_t bytes, std::string_view name);

/// Holes that both files have cost no time.
bool sameContents(int one, int other, std::uint64_t bytes);

/// SHA-256. Holes cost as much as data.
std::string hashContents(int file, std::uint64_t bytes);

/// BLAKE2b of the size and of each block that is not all zeros, so holes cost no time. What is read is also written to
/// `copy`, an empty file, if one is given.
std::string fingerprintContents(int file, std::uint64_t bytes, const Progress& progress, int copy = -1);

} // namespace sandboxd::files
