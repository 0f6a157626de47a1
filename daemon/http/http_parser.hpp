#pragma once

#include "daemon/http/http_head.hpp"

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

namespace sandboxd::net {

inline constexpr std::size_t maxHttpHeadBytes = 32 << 10;
inline constexpr std::size_t maxHttpFields = 256;

enum class HttpMessage : std::uint8_t { Request, Response, ResponseWithoutBody };

/// Reads one HTTP/1 message piece by piece. Each call removes what it used from `input`. Throws Error.
class HttpParser {
public:
    static std::unique_ptr<HttpParser> create(HttpMessage kind);
    virtual ~HttpParser() = default;

    /// None until the head is whole.
    virtual std::optional<HttpHead> parseHead(std::string& input) = 0;
    /// As much of the body as `input` holds, without the framing of chunks. Trailers are dropped.
    virtual std::string parseBody(std::string& input) = 0;
    /// Throws unless the body may end with the connection.
    virtual void endOfInput() = 0;
    [[nodiscard]] virtual bool done() const = 0;
};

} // namespace sandboxd::net
