#pragma once

#include "common/json/codec_fwd.hpp"

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// The one form of a JSON value that is hashed. docs/evidence.md defines it.
namespace sandboxd::evidence {

/// Keys in order, no white space, and only ASCII.
std::string canonicalJson(const Json& document);

/// Null if `text` is not JSON, or if it repeats a key: a seal covers only the last of the two values, and another
/// reader might take the first.
Json parseSealed(std::string_view text);

/// A JSON text in the canonical form, whose members are read in place. Ledgers and exports are in that form already,
/// and building a tree of a record would cost more than checking its signature.
class CanonicalText {
public:
    /// A part of the text, or nothing. It is good while the CanonicalText stays where it is.
    class Value {
    public:
        explicit operator bool() const { return owner_ != nullptr; }
        /// The key must need no escapes. Nothing, unless this is an object that has it.
        Value operator[](std::string_view key) const;

        /// As JSON. Empty for nothing.
        [[nodiscard]] std::string_view text() const;
        [[nodiscard]] bool isObject() const { return text().starts_with('{'); }
        [[nodiscard]] std::optional<std::string> string() const;
        [[nodiscard]] std::optional<std::uint64_t> number() const;

    private:
        friend class CanonicalText;
        const CanonicalText* owner_ = nullptr;
        std::size_t index_ = 0;
    };

    /// Any other form is brought into the canonical one. What `parseSealed` refuses becomes null.
    explicit CanonicalText(std::string text);

    [[nodiscard]] Value root() const;
    Value operator[](std::string_view key) const { return root()[key]; }
    [[nodiscard]] const std::string& text() const { return text_; }

private:
    class Scanner;

    /// The whole value, or a member of an object that is in no list. Its own members follow it.
    struct Member {
        /// Where its key's text begins, inside the quotes.
        std::size_t key = 0;
        std::size_t begin = 0;
        std::size_t end = 0;
        /// The index of the first member that is not inside this one.
        std::size_t next = 0;
    };

    std::string text_;
    std::vector<Member> members_;
};

} // namespace sandboxd::evidence
