#include "common/evidence/seal.hpp"

#include "common/evidence/sha256.hpp"
#include "common/json/json.hpp"
#include "common/sys/error.hpp"

#include <algorithm>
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
    if (sodium_init() < 0) {
        throw Error("cannot initialize libsodium");
    }
}

Json signatureJson(const std::string& publicKey, const Bytes<crypto_sign_BYTES>& value) {
    return {{"algorithm", "ed25519"}, {"publicKey", publicKey}, {"value", hexOf(value)}};
}

std::string unsealAndHash(Json& document) {
    Json& integrity = document["integrity"];
    if (!integrity.is_object()) {
        integrity = Json::object();
    }
    integrity.erase("evidenceSha256");
    integrity.erase("signature");
    return sha256Hex(canonicalJson(document));
}

} // namespace

std::string canonicalJson(const Json& document) {
    return document.dump(-1, ' ', true, Json::error_handler_t::replace);
}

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

void SigningKey::seal(Json& document) const {
    const std::string sha256 = unsealAndHash(document);
    Bytes<crypto_sign_BYTES> value{};
    crypto_sign_detached(value.data(), nullptr, unsignedData(sha256), sha256.size(), secret_.data());
    document["integrity"]["evidenceSha256"] = sha256;
    document["integrity"]["signature"] = signatureJson(publicKey_, value);
}

std::optional<Seal> intactSeal(Json document) {
    startSodium();
    try {
        const std::string sha256 = document.at("integrity").at("evidenceSha256").get<std::string>();
        const Json signature = document.at("integrity").at("signature");
        const auto key = bytesOf<crypto_sign_PUBLICKEYBYTES>(signature.at("publicKey").get<std::string>());
        const auto value = bytesOf<crypto_sign_BYTES>(signature.at("value").get<std::string>());
        // The hash does not cover `signature`, so that must be exactly what `seal` writes, with nothing added.
        if (key && value && signature == signatureJson(hexOf(*key), *value) && unsealAndHash(document) == sha256 &&
            crypto_sign_verify_detached(value->data(), unsignedData(sha256), sha256.size(), key->data()) == 0) {
            return Seal{.sha256 = sha256, .publicKey = hexOf(*key)};
        }
        return std::nullopt;
    } catch (const Json::exception&) {
        return std::nullopt;
    }
}

} // namespace sandboxd::evidence
