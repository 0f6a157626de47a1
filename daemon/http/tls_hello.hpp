#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace sandboxd::net {

inline constexpr std::size_t maxTlsHelloBytes = 64 << 10;

/// Finds the server names in the TLS hello that may open a tunnel, however it is cut into reads and records.
class TlsHelloReader {
public:
    enum class Finding : std::uint8_t { Incomplete, NotTls, Hello, Unreadable };

    /// `opening` is all that the client has sent so far. Call again only after `Incomplete`.
    Finding read(std::string_view opening);
    [[nodiscard]] const std::vector<std::string>& serverNames() const { return serverNames_; }

private:
    Finding readHandshake();

    std::size_t nextRecord_ = 0;
    std::string handshake_;
    std::vector<std::string> serverNames_;
};

} // namespace sandboxd::net
