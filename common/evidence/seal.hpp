#pragma once

#include "common/evidence/canonical_text.hpp"

#include <array>
#include <optional>
#include <string>
#include <string_view>

// A seal is `integrity.evidenceSha256` and `integrity.signature`. Records, heads and prune markers all carry one.
// docs/evidence.md defines it, and old ledgers depend on it: nothing here may change.
namespace sandboxd::evidence {

/// 32 bytes in lower-case hexadecimal, from a text that may have capitals and white space around it.
std::optional<std::string> parseKey(std::string_view text);

class SigningKey {
public:
    /// A new secret, in the form that `parseKey` gives.
    static std::string randomSeed();

    explicit SigningKey(const std::string& seed);
    SigningKey(const SigningKey&) = delete;
    SigningKey& operator=(const SigningKey&) = delete;
    ~SigningKey();

    [[nodiscard]] const std::string& publicKey() const { return publicKey_; }

    /// Adds a seal to `document`, in place of any that it has.
    void seal(Json& document) const;
    /// The signature of a seal with this hash, in hexadecimal.
    [[nodiscard]] std::string sign(const std::string& sha256) const;

private:
    std::array<unsigned char, 64> secret_{};
    std::string publicKey_;
};

struct Seal {
    std::string sha256;
    std::string publicKey;
};

/// The seal of `document`, if it holds. Whose key made it is for the caller to judge.
std::optional<Seal> intactSeal(const CanonicalText& document);
std::optional<Seal> intactSeal(const Json& document);

} // namespace sandboxd::evidence
