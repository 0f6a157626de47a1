#include "common/evidence/canonical_text.hpp"

#include "common/json/json.hpp"
#include "common/sys/error.hpp"

#include <algorithm>
#include <array>
#include <charconv>

namespace sandboxd::evidence {
namespace {

std::size_t stringsInText(std::string_view json) {
    std::size_t quotes = 0;
    for (std::size_t at = 0; at < json.size(); at += json[at] == '\\' ? 2 : 1) {
        quotes += json[at] == '"' ? 1 : 0;
    }
    return quotes / 2;
}

std::size_t stringsInValue(const Json& json) {
    if (!json.is_structured()) {
        return json.is_string() ? 1 : 0;
    }
    std::size_t strings = json.is_object() ? json.size() : 0;
    for (const Json& entry : json) {
        strings += stringsInValue(entry);
    }
    return strings;
}

/// The characters that stand for themselves in a string.
constexpr auto plainCharacters = [] {
    std::array<bool, 256> plain{};
    for (std::size_t code = 0x20; code < 0x7f; ++code) {
        plain.at(code) = code != '"' && code != '\\';
    }
    return plain;
}();

/// `quoted` is a valid JSON string.
std::string unquoted(std::string_view quoted) {
    return quoted.find('\\') == std::string_view::npos ? std::string(quoted.substr(1, quoted.size() - 2))
                                                       : Json::parse(quoted).get<std::string>();
}

bool keyComesBefore(std::string_view quoted, std::string_view otherQuoted) {
    if (quoted.find('\\') != std::string_view::npos || otherQuoted.find('\\') != std::string_view::npos) {
        return unquoted(quoted) < unquoted(otherQuoted);
    }
    return quoted.substr(0, quoted.size() - 1) < otherQuoted.substr(0, otherQuoted.size() - 1);
}

/// For the rare tokens, the library is the judge.
bool isCanonicalToken(std::string_view token) {
    const Json value = Json::parse(token, nullptr, false);
    return !value.is_discarded() && canonicalJson(value) == token;
}

} // namespace

std::string canonicalJson(const Json& document) {
    return document.dump(-1, ' ', true, Json::error_handler_t::replace);
}

Json parseSealed(std::string_view text) {
    try {
        Json json = parseJson(text);
        // The parser takes a NUL for the end of its input.
        const bool whole = text.find('\0') == std::string_view::npos && stringsInText(text) == stringsInValue(json);
        return whole ? std::move(json) : Json();
    } catch (const Error&) {
        return {};
    }
}

/// Accepts exactly what `canonicalJson` writes. It relies on the NUL after a std::string, which no rule accepts.
class CanonicalText::Scanner {
public:
    Scanner(const std::string& text, std::vector<Member>& members)
        : start_(text.c_str()), at_(start_), size_(text.size()), members_(members) {}

    bool whole() {
        members_.clear();
        return member(0, 1) && offset() == size_;
    }

private:
    [[nodiscard]] std::size_t offset() const { return static_cast<std::size_t>(at_ - start_); }

    bool take(char wanted) {
        const bool found = *at_ == wanted;
        at_ += found ? 1 : 0;
        return found;
    }

    bool member(std::size_t key, int depth) {
        const std::size_t index = members_.size();
        members_.push_back({.key = key, .begin = offset()});
        const bool valid = value(depth);
        members_[index].end = offset();
        members_[index].next = members_.size();
        return valid;
    }

    bool value(int depth) {
        if (take('{')) {
            return depth <= maxJsonDepth && (take('}') || restOfObject(depth));
        }
        if (take('[')) {
            return depth <= maxJsonDepth && (take(']') || restOfList(depth));
        }
        return *at_ == '"' ? string() : scalar();
    }

    bool restOfObject(int depth) {
        std::string_view previous;
        do {
            const char* const begin = at_;
            if (!string()) {
                return false;
            }
            const std::string_view key(begin, at_);
            if ((!previous.empty() && !keyComesBefore(previous, key)) || !take(':') ||
                !member(static_cast<std::size_t>(begin - start_) + 1, depth + 1)) {
                return false;
            }
            previous = key;
        } while (take(','));
        return take('}');
    }

    bool restOfList(int depth) {
        const std::size_t noted = members_.size();
        do {
            if (!value(depth + 1)) {
                return false;
            }
            members_.resize(noted);
        } while (take(','));
        return take(']');
    }

    bool string() {
        const char* const begin = at_;
        if (!take('"')) {
            return false;
        }
        const char* next = at_;
        bool hasCodePoints = false;
        while (true) {
            while (plainCharacters[static_cast<unsigned char>(*next)]) {
                ++next;
            }
            if (*next != '\\' || std::string_view(R"("\bfnrtu)").find(next[1]) == std::string_view::npos) {
                break;
            }
            hasCodePoints = hasCodePoints || next[1] == 'u';
            next += 2;
        }
        at_ = next;
        return take('"') && (!hasCodePoints || isCanonicalToken({begin, at_}));
    }

    bool scalar() {
        const char* const begin = at_;
        while (*at_ != ',' && *at_ != '}' && *at_ != ']' && *at_ != '\0' && *at_ != '{' && *at_ != '[') {
            ++at_;
        }
        const std::string_view token(begin, at_);
        const bool smallNumber = !token.empty() && token.size() < 19 && (token.size() == 1 || token[0] != '0') &&
                                 std::ranges::all_of(token, [](char digit) { return digit >= '0' && digit <= '9'; });
        return smallNumber || token == "false" || token == "true" || token == "null" || isCanonicalToken(token);
    }

    const char* start_;
    const char* at_;
    std::size_t size_;
    std::vector<Member>& members_;
};

CanonicalText::CanonicalText(std::string text) : text_(std::move(text)) {
    members_.reserve(128);
    if (!Scanner(text_, members_).whole()) {
        text_ = canonicalJson(parseSealed(text_));
        if (!Scanner(text_, members_).whole()) {
            throw std::logic_error("a canonical JSON text was not recognized as one");
        }
    }
}

CanonicalText::Value CanonicalText::root() const {
    Value value;
    value.owner_ = this;
    return value;
}

CanonicalText::Value CanonicalText::Value::operator[](std::string_view key) const {
    if (owner_ == nullptr) {
        return {};
    }
    const std::vector<Member>& members = owner_->members_;
    Value found = *this;
    for (found.index_ = index_ + 1; found.index_ < members[index_].next; found.index_ = members[found.index_].next) {
        const Member& member = members[found.index_];
        // A quote and a colon lie between the key and the value.
        if (std::string_view(owner_->text_).substr(member.key, member.begin - member.key - 2) == key) {
            return found;
        }
    }
    return {};
}

std::string_view CanonicalText::Value::text() const {
    if (owner_ == nullptr) {
        return {};
    }
    const Member& member = owner_->members_[index_];
    return std::string_view(owner_->text_).substr(member.begin, member.end - member.begin);
}

std::optional<std::string> CanonicalText::Value::string() const {
    return text().starts_with('"') ? std::optional(unquoted(text())) : std::nullopt;
}

std::optional<std::uint64_t> CanonicalText::Value::number() const {
    const std::string_view digits = text();
    std::uint64_t value = 0;
    const auto [end, failure] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
    return failure == std::errc() && end == digits.data() + digits.size() ? std::optional(value) : std::nullopt;
}

} // namespace sandboxd::evidence
