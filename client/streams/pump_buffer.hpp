#pragma once

#include <array>
#include <memory>

namespace sandboxd::client {

using PumpBuffer = std::unique_ptr<std::array<char, 65536>>;

/// Most runs never touch its pages. So it is not cleared, and not on the stack, where the compiler probes each page.
inline PumpBuffer newPumpBuffer() {
    return std::make_unique_for_overwrite<PumpBuffer::element_type>();
}

} // namespace sandboxd::client
