#pragma once

#include <string_view>

namespace sandboxd::client {

/// Writes all, even if whoever shares `fd` has made it non-blocking. Returns 0, or the errno.
[[nodiscard]] int writeBlocking(int fd, std::string_view bytes);

} // namespace sandboxd::client
