#pragma once

#include <cstddef>
#include <string>

namespace sandboxd {

/// Hexadecimal digits from the kernel, which no workload can guess. At most 256.
std::string randomHex(std::size_t digits);

} // namespace sandboxd
