#pragma once

namespace sandboxd {

/// Where a sandbox with `network.transparent` finds its resolver.
inline constexpr const char* resolverInside = "127.0.0.53";

} // namespace sandboxd
