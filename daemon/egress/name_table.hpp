#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <map>
#include <optional>
#include <string>

namespace sandboxd::net {

/// Which loopback address stands for which name in one sandbox. Addresses are IPv4, in host order.
///
/// They are given out in rising order, so that one which a client has kept too long leads nowhere, and not to another
/// host, until some eight million more names were asked for.
class NameTable {
public:
    /// 127.128.0.1 to 127.255.255.254
    static constexpr std::uint32_t firstAddress = 0x7f800001;
    static constexpr std::uint32_t lastAddress = 0x7ffffffe;
    /// Of the names that are not `lasting`, the one that was asked for longest ago makes room for one more.
    static constexpr std::size_t maxPassingNames = 4096;

    /// Only a name that the policy has may be `lasting`, since those are never forgotten.
    std::uint32_t addressFor(const std::string& name, bool lasting);
    [[nodiscard]] std::optional<std::string> nameAt(std::uint32_t address) const;
    [[nodiscard]] bool empty() const { return names_.empty(); }

private:
    struct Entry {
        std::uint32_t address = 0;
        std::optional<std::list<std::uint32_t>::iterator> passing;
    };

    std::uint32_t unusedAddress();

    std::map<std::string, Entry> entries_;
    std::map<std::uint32_t, std::string> names_;
    /// The latest is last.
    std::list<std::uint32_t> passing_;
    std::uint32_t latest_ = lastAddress;
};

} // namespace sandboxd::net
