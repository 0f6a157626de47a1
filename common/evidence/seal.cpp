#include "common/evidence/seal.hpp"

#include "common/evidence/sha256.hpp"
#include "common/json/json.hpp"
#include "common/sys/error.hpp"

#include <algorithm>
#include <fmt/format.h>
#include <sodium.h>

namespace sandboxd::evidence {
namespace {

template <std::size_t size>
using Bytes = std::array<unsigned char, size>;

template <std::size_t size>
std::string hexOf(const Bytes<size>& bytes) {
    std::array<char, (2 * size) + 1> text{};
    return sodium_bin2hex(text.data(), text.size(), bytes.data(), size);
}

template <std::size_t size>
std::optional<Bytes<size>> bytesOf(std::string_view hex, const char* ignored = nullptr) {
    Bytes<size> bytes{};
    std::size_t length = 0;
    if (sodium_hex2bin(bytes.data(), size, hex.data(), hex.size(), ignored, &length, nullptr) != 0 || length != size) {
        return std::nullopt;
    }
    return bytes;
}

const unsigned char* unsignedData(const std::string& text) {
    return reinterpret_cast<const unsigned char*>(text.data());
}

void startSodium() {
    static const int outcome = sodium_init(); // which takes a lock each time
    if (outcome < 0) {
        throw Error("cannot initialize libsodium");
    }
}

std::string signatureText(std::string_view publicKey, std::string_view value) {
    return fmt::format(R"({{"algorithm":"ed25519","publicKey":"{}","value":"{}"}})", publicKey, value);
}

/// `object` without the member whose value lies at that place.
std::string withoutMember(std::string_view object, std::string_view key, std::size_t valueAt, std::size_t valueSize) {
    std::size_t begin = valueAt - key.size() - 3; // two quotes and a colon
    std::size_t end = valueAt + valueSize;
    if (object[begin - 1] == ',') {
        --begin;
    } else if (object[end] == ',') {
        ++end;
    }
    return std::string(object.substr(0, begin)).append(object.substr(end));
}

/// Of the document without its seal, which it must have.
std::string hashUnderSeal(const CanonicalText& document) {
    const CanonicalText::Value integrity = document["integrity"];
    std::string unsealed(integrity.text());
    for (const std::string_view key : {"signature", "evidenceSha256"}) { // from the end, so that offsets hold
        const std::string_view value = integrity[key].text();
        unsealed = withoutMember(unsealed, key, static_cast<std::size_t>(value.data() - integrity.text().data()),
                                 value.size());
    }
    const std::string_view whole = document.text();
    const auto integrityAt = static_cast<std::size_t>(integrity.text().data() - whole.data());
    Sha256 hash;
    hash.add(whole.substr(0, integrityAt));
    hash.add(unsealed);
    hash.add(whole.substr(integrityAt + integrity.text().size()));
    return hash.hex();
}

} // namespace

std::optional<std::string> parseKey(std::string_view text) {
    const auto bytes = bytesOf<crypto_sign_PUBLICKEYBYTES>(text, " \t\r\n");
    return bytes ? std::optional(hexOf(*bytes)) : std::nullopt;
}

std::string SigningKey::randomSeed() {
    startSodium();
    Bytes<crypto_sign_SEEDBYTES> seed{};
    randombytes_buf(seed.data(), seed.size());
    return hexOf(seed);
}

SigningKey::SigningKey(const std::string& seed) {
    startSodium();
    const auto bytes = bytesOf<crypto_sign_SEEDBYTES>(seed);
    if (!bytes) {
        throw Error("a signing key must be 64 hexadecimal digits");
    }
    Bytes<crypto_sign_PUBLICKEYBYTES> publicKey{};
    crypto_sign_seed_keypair(publicKey.data(), secret_.data(), bytes->data());
    publicKey_ = hexOf(publicKey);
}

SigningKey::~SigningKey() {
    sodium_memzero(secret_.data(), secret_.size());
}

std::string SigningKey::sign(const std::string& sha256) const {
    Bytes<crypto_sign_BYTES> value{};
    crypto_sign_detached(value.data(), nullptr, unsignedData(sha256), sha256.size(), secret_.data());
    return hexOf(value);
}

void SigningKey::seal(Json& document) const {
    Json& integrity = document["integrity"];
    if (!integrity.is_object()) {
        integrity = Json::object();
    }
    integrity.erase("evidenceSha256");
    integrity.erase("signature");
    const std::string sha256 = sha256Hex(canonicalJson(document));
    integrity["evidenceSha256"] = sha256;
    integrity["signature"] = parseJson(signatureText(publicKey_, sign(sha256)));
}

std::optional<Seal> intactSeal(const CanonicalText& document) {
    startSodium();
    const CanonicalText::Value signature = document["integrity"]["signature"];
    const auto sha256 = document["integrity"]["evidenceSha256"].string();
    const auto key = bytesOf<crypto_sign_PUBLICKEYBYTES>(signature["publicKey"].string().value_or(""));
    const auto value = bytesOf<crypto_sign_BYTES>(signature["value"].string().value_or(""));
    if (!sha256 || !key || !value) {
        return std::nullopt;
    }
    Seal seal{.sha256 = hashUnderSeal(document), .publicKey = hexOf(*key)};
    // The hash does not cover `signature`, so that must be exactly what `seal` writes, with nothing added.
    const bool holds =
        signature.text() == signatureText(seal.publicKey, hexOf(*value)) && seal.sha256 == *sha256 &&
        crypto_sign_verify_detached(value->data(), unsignedData(*sha256), sha256->size(), key->data()) == 0;
    return holds ? std::optional(std::move(seal)) : std::nullopt;
}

std::optional<Seal> intactSeal(const Json& document) {
    return intactSeal(CanonicalText(canonicalJson(document)));
}

} // namespace sandboxd::evidence
