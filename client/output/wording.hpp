#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace sandboxd::client {

/// The two largest units: "45s", "3m 5s", "2d 4h".
std::string humanSeconds(std::uint64_t seconds);

/// "1 file", "2 files".
std::string counted(std::uint64_t count, std::string_view noun);

/// The first line of `text`, cut to about `limit` bytes, with "..." if something is missing.
std::string shortened(std::string_view text, std::size_t limit);

} // namespace sandboxd::client
