#include "daemon/http/tls_hello.hpp"

#include "common/sys/error.hpp"

namespace sandboxd::net {
namespace {

constexpr char changeCipherRecord = 20;
constexpr char handshakeRecord = 22;
constexpr char tlsMajorVersion = 3;
constexpr char clientHello = 1;
constexpr std::size_t recordHeaderSize = 5;
constexpr std::size_t handshakeHeaderSize = 4;
constexpr std::size_t versionAndRandomSize = 34;
constexpr std::size_t serverNameExtension = 0;

std::string_view takeBytes(std::string_view& from, std::size_t count) {
    if (count > from.size()) {
        throw Error("a field of the TLS hello runs past its end");
    }
    const std::string_view taken = from.substr(0, count);
    from.remove_prefix(count);
    return taken;
}

std::size_t bigEndian(std::string_view bytes) {
    std::size_t number = 0;
    for (const char byte : bytes) {
        number = number << 8U | static_cast<unsigned char>(byte);
    }
    return number;
}

/// A field that starts with its own length.
std::string_view takeField(std::string_view& from, std::size_t lengthSize) {
    const std::size_t length = bigEndian(takeBytes(from, lengthSize));
    return takeBytes(from, length);
}

/// Errs towards TLS where servers are lenient: some skip an alert or a change of cipher ahead of the hello, and some
/// take any low version on its record.
bool isOtherProtocol(std::string_view opening) {
    constexpr unsigned char lowVersions = 16;
    if (!opening.empty() && (opening[0] < changeCipherRecord || opening[0] > handshakeRecord)) {
        return true;
    }
    if (opening.size() < 2 || opening[1] == tlsMajorVersion) {
        return false;
    }
    return opening[0] != handshakeRecord || static_cast<unsigned char>(opening[1]) >= lowVersions ||
           (opening.size() > recordHeaderSize && opening[recordHeaderSize] != clientHello);
}

std::vector<std::string> serverNamesIn(std::string_view hello) {
    takeBytes(hello, versionAndRandomSize);
    takeField(hello, 1); // session
    takeField(hello, 2); // ciphers
    takeField(hello, 1); // compression
    std::vector<std::string> names;
    for (std::string_view extensions = hello.empty() ? hello : takeField(hello, 2); !extensions.empty();) {
        const std::size_t type = bigEndian(takeBytes(extensions, 2));
        std::string_view extension = takeField(extensions, 2);
        if (type != serverNameExtension) {
            continue;
        }
        for (std::string_view list = takeField(extension, 2); !list.empty();) {
            takeBytes(list, 1); // kind of name
            names.emplace_back(takeField(list, 2));
        }
    }
    return names;
}

} // namespace

TlsHelloReader::Finding TlsHelloReader::read(std::string_view opening) {
    if (isOtherProtocol(opening)) {
        return Finding::NotTls;
    }
    if (opening.size() <= recordHeaderSize) {
        return Finding::Incomplete;
    }
    while (opening.size() >= nextRecord_ + recordHeaderSize) {
        const std::string_view record = opening.substr(nextRecord_);
        const std::size_t length = bigEndian(record.substr(3, 2));
        if (record[0] != handshakeRecord || nextRecord_ + recordHeaderSize + length > maxTlsHelloBytes) {
            return Finding::Unreadable;
        }
        if (record.size() < recordHeaderSize + length) {
            break;
        }
        handshake_ += record.substr(recordHeaderSize, length);
        nextRecord_ += recordHeaderSize + length;
        if (const Finding finding = readHandshake(); finding != Finding::Incomplete) {
            return finding;
        }
    }
    return Finding::Incomplete;
}

TlsHelloReader::Finding TlsHelloReader::readHandshake() {
    const std::string_view message = handshake_;
    if (message.size() < handshakeHeaderSize) {
        return Finding::Incomplete;
    }
    if (message[0] != clientHello) {
        return Finding::Unreadable;
    }
    const std::size_t length = bigEndian(message.substr(1, 3));
    if (message.size() < handshakeHeaderSize + length) {
        return Finding::Incomplete;
    }
    try {
        serverNames_ = serverNamesIn(message.substr(handshakeHeaderSize, length));
        return Finding::Hello;
    } catch (const Error&) {
        return Finding::Unreadable;
    }
}

} // namespace sandboxd::net
