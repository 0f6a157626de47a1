#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <sys/socket.h>

namespace sandboxd::net {

/// An IPv4 address is held in its IPv6-mapped form, so the two spellings are one value.
struct IpAddress {
    std::array<std::uint8_t, 16> bytes{};

    /// Reads only the usual spellings: four decimal parts, or IPv6 without brackets.
    static std::optional<IpAddress> parse(const std::string& text);
    static std::optional<IpAddress> of(const sockaddr* address);

    [[nodiscard]] bool isV4() const;
    [[nodiscard]] bool isLoopback() const;
    /// For an IPv4 `network`, `prefixBits` counts as in IPv4.
    [[nodiscard]] bool isIn(const IpAddress& network, unsigned prefixBits) const;
    [[nodiscard]] std::string text() const;
    bool operator==(const IpAddress&) const = default;
};

/// Whether `address` belongs to the Internet at large. `own` are this host's addresses, which never do.
bool isPublic(const IpAddress& address, std::span<const IpAddress> own);

} // namespace sandboxd::net
