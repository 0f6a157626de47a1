#pragma once

#include "common/evidence/record.hpp"
#include "common/evidence/record_text.hpp"
#include "common/text/secret.hpp"

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace sandboxd::evidence {

/// Blanks the exact bytes of secrets in what we store. Secrets that overlap become one mark.
/// Its copies share one list, so a secret that is added later is blanked in every stream that is open.
class Redactor {
public:
    Redactor() = default;
    explicit Redactor(const std::vector<Secret>& secrets) { add(secrets); }

    void add(const std::vector<Secret>& secrets);
    [[nodiscard]] const std::vector<Secret>& secrets() const { return *secrets_; }

    [[nodiscard]] std::string redact(std::string_view text) const;
    /// Every text but the ids, the time and the hashes, which we make ourselves and a short secret would ruin.
    void redact(Record& record) const;

private:
    std::shared_ptr<std::vector<Secret>> secrets_ = std::make_shared<std::vector<Secret>>();
};

/// The same for text that comes in pieces: the results, joined, are what `redact` gives for the whole.
/// Redact first and cut afterwards, or a cut through a secret would leave its start.
class RedactingStream {
public:
    explicit RedactingStream(Redactor redactor = {}) : redactor_(std::move(redactor)) {}

    /// Holds back only an end that could be the start of a secret.
    std::string feed(std::string_view bytes);
    /// What was held back. The stream can then be used again.
    std::string finish();

private:
    std::string release(std::size_t count);

    Redactor redactor_;
    std::string held_;
    /// How much of `held_` lies under a mark that has already gone out.
    std::size_t blanked_ = 0;
};

} // namespace sandboxd::evidence
