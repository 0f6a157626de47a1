#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace sandboxd {

/// A host in its one spelling: a lower-case name with no final dot, or an address as inet_ntop writes it.
struct HostRule {
    std::string host;
    bool isAddress = false;
    /// Without one, any port.
    std::optional<std::uint16_t> port;

    bool operator==(const HostRule&) const = default;
};

/// Reads `host`, `host:port`, IPv4 or `[IPv6]`, for a policy's list and a proxy request alike. Throws Error.
HostRule parseHostRule(std::string_view text);

/// The form that `parseHostRule` reads back.
std::string toString(const HostRule& rule);

/// Whether `rule` takes in all that `target` does.
bool covers(const HostRule& rule, const HostRule& target);

/// Neither an address nor `localhost`, which are exempt from the address check, nor a name below that.
bool isRemoteName(const HostRule& rule);
/// Throws Error for what is not, and so cannot be allowed by an answer.
void requireRemoteName(const HostRule& rule);

} // namespace sandboxd
