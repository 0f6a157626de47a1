#pragma once

#include <sodium/crypto_hash_sha256.h>
#include <string>
#include <string_view>

namespace sandboxd {

class Sha256 {
public:
    Sha256();
    void add(std::string_view bytes);
    /// The digest in lower-case hexadecimal. Ends the object's use.
    std::string hex();

private:
    crypto_hash_sha256_state state_{};
};

std::string sha256Hex(std::string_view bytes);

} // namespace sandboxd
