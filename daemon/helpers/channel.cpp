#include "daemon/helpers/channel.hpp"

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "common/sys/unix_socket.hpp"
#include "daemon/helpers/packing.hpp"

#include <array>
#include <bit>

namespace sandboxd::jail {
namespace {

using Fields = std::array<std::int32_t, 3>;
using Packet = std::array<char, sizeof(Fields)>;

constexpr std::size_t maxDocumentBytes = 64 << 20;

/// A package upgrade can replace the helpers under a running daemon, so each document begins with its layout.
template <typename Spec>
std::string documentHeader() {
    std::string header;
    appendLayout<Spec>(header);
    return header;
}

} // namespace

bool send(int channel, MessageType type, std::uint32_t subject, int value, std::span<const int> descriptors) {
    const auto packet =
        std::bit_cast<Packet>(Fields{static_cast<std::int32_t>(type), static_cast<std::int32_t>(subject), value});
    try {
        return sendWithDescriptors(channel, {packet.data(), packet.size()}, descriptors).has_value();
    } catch (const SystemError& error) {
        if (error.code() == EPIPE || error.code() == ECONNRESET) {
            return false;
        }
        throw;
    }
}

Received receive(int channel) {
    Packet packet{};
    Message message;
    std::optional<std::size_t> size = packet.size();
    try {
        size = receiveWithDescriptors(channel, packet, message.descriptors);
    } catch (const SystemError& error) {
        message.truncated = error.code() == EMFILE;
        size = message.truncated ? size : 0;
    }
    if (size != packet.size()) {
        return {.closed = size.has_value()};
    }
    const auto [type, subject, value] = std::bit_cast<Fields>(packet);
    message.type = static_cast<MessageType>(type);
    message.subject = static_cast<std::uint32_t>(subject);
    message.value = value;
    return {.message = std::move(message)};
}

void throwOtherRelease() {
    throw Error("sandboxd and its helpers are of different releases", "restart sandboxd");
}

template <typename Spec>
Fd writeDocument(const Spec& spec) {
    std::string bytes = documentHeader<Spec>();
    pack(bytes, spec);
    return memoryFile(bytes);
}

template <typename Spec>
Spec readDocument(int file) {
    const std::string header = documentHeader<Spec>();
    const std::string bytes = readAll(file, "the daemon's message", maxDocumentBytes);
    if (!bytes.starts_with(header)) {
        throwOtherRelease();
    }
    std::string_view rest = std::string_view(bytes).substr(header.size());
    return unpack<Spec>(rest);
}

template Fd writeDocument(const JailSpec&);
template Fd writeDocument(const InitSpec&);
template Fd writeDocument(const ProcessSpec&);
template JailSpec readDocument(int);
template InitSpec readDocument(int);
template ProcessSpec readDocument(int);

} // namespace sandboxd::jail
