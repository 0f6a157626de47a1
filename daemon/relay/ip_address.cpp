#include "daemon/relay/ip_address.hpp"

#include <algorithm>
#include <arpa/inet.h>
#include <cstring>
#include <netinet/in.h>

namespace sandboxd::net {
namespace {

constexpr std::size_t v4Offset = 12;

struct AddressRange {
    const char* network;
    unsigned prefixBits;
};

constexpr auto specialRanges = std::to_array<AddressRange>({
    {"0.0.0.0", 8},       // unspecified
    {"10.0.0.0", 8},      // private
    {"100.64.0.0", 10},   // carrier-grade NAT
    {"127.0.0.0", 8},     // loopback
    {"169.254.0.0", 16},  // link-local
    {"172.16.0.0", 12},   // private
    {"192.0.0.0", 24},    // protocol assignments
    {"192.0.2.0", 24},    // documentation
    {"192.168.0.0", 16},  // private
    {"198.18.0.0", 15},   // benchmarks
    {"198.51.100.0", 24}, // documentation
    {"203.0.113.0", 24},  // documentation
    {"224.0.0.0", 3},     // multicast, reserved, broadcast
    {"2001::", 32},       // Teredo
    {"2001:db8::", 32},   // documentation
});

bool inRange(const IpAddress& address, const AddressRange& range) {
    const auto network = IpAddress::parse(range.network);
    return network && address.isIn(*network, range.prefixBits);
}

IpAddress mappedFrom(const void* fourBytes) {
    IpAddress address;
    address.bytes[10] = address.bytes[11] = 0xff;
    std::memcpy(&address.bytes[v4Offset], fourBytes, 4);
    return address;
}

} // namespace

std::optional<IpAddress> IpAddress::parse(const std::string& text) {
    IpAddress address;
    if (::inet_pton(AF_INET, text.c_str(), address.bytes.data()) == 1) {
        return mappedFrom(address.bytes.data());
    }
    if (::inet_pton(AF_INET6, text.c_str(), address.bytes.data()) == 1) {
        return address;
    }
    return std::nullopt;
}

std::optional<IpAddress> IpAddress::of(const sockaddr* address) {
    if (address != nullptr && address->sa_family == AF_INET) {
        return mappedFrom(&reinterpret_cast<const sockaddr_in*>(address)->sin_addr);
    }
    if (address != nullptr && address->sa_family == AF_INET6) {
        IpAddress found;
        std::memcpy(found.bytes.data(), &reinterpret_cast<const sockaddr_in6*>(address)->sin6_addr, found.bytes.size());
        return found;
    }
    return std::nullopt;
}

bool IpAddress::isV4() const {
    return *this == mappedFrom(&bytes[v4Offset]);
}

bool IpAddress::isLoopback() const {
    return inRange(*this, {"127.0.0.0", 8}) || inRange(*this, {"::1", 128});
}

bool IpAddress::isIn(const IpAddress& network, unsigned prefixBits) const {
    const std::size_t bits = std::min<std::size_t>(prefixBits + (network.isV4() ? v4Offset * 8 : 0), 128);
    for (std::size_t bit = 0; bit < bits; ++bit) {
        if (((bytes[bit / 8] ^ network.bytes[bit / 8]) & (0x80U >> (bit % 8))) != 0) {
            return false;
        }
    }
    return true;
}

std::string IpAddress::text() const {
    std::array<char, INET6_ADDRSTRLEN> buffer{};
    return ::inet_ntop(isV4() ? AF_INET : AF_INET6, &bytes[isV4() ? v4Offset : 0], buffer.data(), buffer.size());
}

bool isPublic(const IpAddress& address, std::span<const IpAddress> own) {
    const auto holdsIt = [&](const AddressRange& range) { return inRange(address, range); };
    if (std::ranges::find(own, address) != own.end() || std::ranges::any_of(specialRanges, holdsIt)) {
        return false;
    }
    if (address.isV4()) {
        return true;
    }
    const auto& bytes = address.bytes;
    const auto carriesPublicV4 = [&](std::size_t offset) { return isPublic(mappedFrom(&bytes[offset]), own); };
    if (holdsIt({"64:ff9b::", 96})) { // NAT64
        return carriesPublicV4(v4Offset);
    }
    const bool sixToFour = holdsIt({"2002::", 16});
    const bool isatap = (bytes[8] | 2U) == 2 && bytes[9] == 0 && bytes[10] == 0x5e && bytes[11] == 0xfe;
    return holdsIt({"2000::", 3}) && (!sixToFour || carriesPublicV4(2)) && (!isatap || carriesPublicV4(v4Offset));
}

} // namespace sandboxd::net
