#include "daemon/egress/key_blanker.hpp"

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <cctype>
#include <cstring>
#include <fmt/format.h>
#include <string_view>

namespace sandboxd::net {
namespace {

/// A shorter key would be found in any text.
constexpr std::size_t shortestBlankedKey = 4;

std::string percentEncodedKey(std::string_view key) {
    std::string encoded;
    for (const char letter : key) {
        const auto byte = static_cast<unsigned char>(letter);
        const bool plain = std::isalnum(byte) != 0 || std::string_view("-._~").find(letter) != std::string_view::npos;
        encoded += plain ? std::string(1, letter) : fmt::format("%{:02X}", byte);
    }
    return encoded;
}

/// All of them, also those that overlap.
std::vector<std::string_view> occurrencesOf(const std::vector<std::string>& forms, std::string_view text) {
    std::vector<std::string_view> found;
    for (const std::string& form : forms) {
        for (std::string_view rest = text;;) {
            const auto* at = static_cast<const char*>(::memmem(rest.data(), rest.size(), form.data(), form.size()));
            if (at == nullptr) {
                break;
            }
            found.emplace_back(at, form.size());
            rest.remove_prefix(static_cast<std::size_t>(at - rest.data()) + 1);
        }
    }
    return found;
}

} // namespace

void KeyBlanker::add(const Secret& key) {
    const std::string& plain = key.reveal();
    for (const std::string& form : {plain, percentEncodedKey(plain), boost::replace_all_copy(plain, "/", "\\/")}) {
        if (plain.size() >= shortestBlankedKey && std::ranges::find(forms_, form) == forms_.end()) {
            forms_.push_back(form);
        }
    }
}

void KeyBlanker::blank(std::string& text) const {
    for (const std::string_view key : occurrencesOf(forms_, text)) {
        std::fill_n(text.begin() + (key.data() - text.data()), key.size(), '*');
    }
}

std::size_t KeyBlanker::undecidedEnd(std::string_view bytes) const {
    std::size_t longest = 0;
    for (const std::string& form : forms_) {
        for (std::size_t size = std::min(form.size() - 1, bytes.size()); size > longest; --size) {
            if (form.starts_with(bytes.substr(bytes.size() - size))) {
                longest = size;
            }
        }
    }
    return longest;
}

std::string KeyBlanker::feed(std::string piece, bool last) {
    piece.insert(0, held_);
    held_ = piece.substr(piece.size() - (last ? 0 : undecidedEnd(piece)));
    blank(piece);
    // The end of one key may also be the start of the next.
    for (std::size_t index = 0; index < heldBlanked_.size(); ++index) {
        piece[index] = heldBlanked_[index] == '*' ? '*' : piece[index];
    }
    heldBlanked_ = piece.substr(piece.size() - held_.size());
    piece.resize(piece.size() - held_.size());
    return piece;
}

} // namespace sandboxd::net
