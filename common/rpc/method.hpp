#pragma once

#include <cstddef>
#include <string_view>

namespace sandboxd::rpc {

template <typename Params, typename Result>
struct Method {
    std::string_view name;
    std::string_view summary;
};

/// Sent by the daemon while a call is open.
template <typename Params>
struct Notification {
    std::string_view name;
};

/// JSON-RPC's own codes, and `Failed` for an `Error`, whose text is the message.
enum class ErrorCode {
    Parse = -32700,
    InvalidRequest = -32600,
    MethodNotFound = -32601,
    InvalidParams = -32602,
    Internal = -32603,
    Failed = -32000,
};

inline constexpr std::size_t maxRequestBytes = 8 << 20;

} // namespace sandboxd::rpc
