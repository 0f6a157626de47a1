#pragma once

#include "daemon/rpc/shape.hpp"

#include <span>
#include <string_view>

namespace sandboxd {

struct MethodSignature {
    std::string_view name;
    std::string_view summary;
    ShapeOf params = nullptr;
    /// A notification has none.
    ShapeOf result = nullptr;
};

/// The answer to `rpc.discover`. OpenRPC has no place for what a server sends, so that goes in "x-notifications".
Json openRpcDocument(std::span<const MethodSignature> signatures);

} // namespace sandboxd
