#include "daemon/http/trust_store.hpp"

#include "daemon/http/tls_session.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <fmt/format.h>
#include <memory>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/sha.h>
#include <vector>

namespace sandboxd::net {
namespace {

const unsigned char* unsignedBytes(const std::string& bytes) {
    return reinterpret_cast<const unsigned char*>(bytes.data());
}

/// In DER. They are not decoded any further, which would take OpenSSL tens of milliseconds for a system's list.
std::vector<std::string> certificatesIn(std::string_view text) {
    std::vector<std::string> found;
    constexpr std::string_view opening = "-----BEGIN CERTIFICATE-----";
    for (std::size_t start = text.find(opening); start != std::string_view::npos;) {
        const std::size_t next = text.find(opening, start + 1);
        const std::string_view block = text.substr(start, next - start);
        const std::shared_ptr<BIO> source(BIO_new_mem_buf(block.data(), static_cast<int>(block.size())), BIO_free);
        unsigned char* bytes = nullptr;
        long size = 0;
        if (PEM_bytes_read_bio(&bytes, &size, nullptr, PEM_STRING_X509, source.get(), nullptr, nullptr) == 1) {
            std::string der(reinterpret_cast<const char*>(bytes), static_cast<std::size_t>(size));
            OPENSSL_free(bytes);
            if (std::ranges::find(found, der) == found.end()) {
                found.push_back(std::move(der));
            }
        }
        start = next;
    }
    ERR_clear_error();
    return found;
}

void appendNumber(std::string& to, std::uint64_t number, unsigned size) {
    while (size-- > 0) {
        to += static_cast<char>(number >> (8 * size));
    }
}

void appendSized(std::string& to, std::string_view bytes, unsigned lengthSize) {
    appendNumber(to, bytes.size(), lengthSize);
    to += bytes;
}

} // namespace

std::string pemTrustStore(std::string_view text) {
    const std::shared_ptr<BIO> store(BIO_new(BIO_s_mem()), BIO_free);
    for (const std::string& der : certificatesIn(text)) {
        if (PEM_write_bio(store.get(), PEM_STRING_X509, "", unsignedBytes(der), static_cast<long>(der.size())) <= 0) {
            throwTlsError("write a list of authorities");
        }
    }
    char* start = nullptr;
    const long size = BIO_get_mem_data(store.get(), &start);
    return {start, static_cast<std::size_t>(size)};
}

std::string javaTrustStore(std::string_view text) {
    constexpr std::uint64_t magicAndVersion = 0xfeedfeed00000002;
    constexpr std::uint64_t trustedCertificate = 2;
    const std::vector<std::string> certificates = certificatesIn(text);
    std::string store;
    appendNumber(store, magicAndVersion, 8);
    appendNumber(store, certificates.size(), 4);
    for (std::size_t index = 0; index < certificates.size(); ++index) {
        appendNumber(store, trustedCertificate, 4);
        appendSized(store, fmt::format("authority-{}", index), 2);
        appendNumber(store, 0, 8); // when it was added
        appendSized(store, "X.509", 2);
        appendSized(store, certificates[index], 4);
    }
    // The format's checksum: the password in UTF-16, these very words, and the entries.
    std::string summed;
    for (const char letter : std::string_view("changeit")) {
        appendNumber(summed, static_cast<unsigned char>(letter), 2);
    }
    summed += "Mighty Aphrodite" + store;
    std::array<unsigned char, SHA_DIGEST_LENGTH> sum{};
    SHA1(unsignedBytes(summed), summed.size(), sum.data());
    return store.append(sum.begin(), sum.end());
}

} // namespace sandboxd::net
