#include "client/streams/detach_key.hpp"

#include "common/sys/error.hpp"
#include "common/terminal/terminal_modes.hpp"

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>

namespace sandboxd::client {
namespace {

constexpr std::size_t longestKeySequence = 32;

char keyNamed(std::string_view name) {
    const std::string lower = boost::to_lower_copy(std::string(name));
    // With Ctrl, h, i, j, m and [ are Backspace, Tab, Enter and Esc.
    constexpr std::string_view usable = "abcdefgklnopqrstuvwxyz\\]^_";
    if (lower.size() != 6 || !lower.starts_with("ctrl-") || usable.find(lower.back()) == std::string_view::npos) {
        throw Error("\"" + std::string(name) + "\" cannot be the detach key",
                    "write ctrl- and one of: " + std::string(usable));
    }
    return lower.back();
}

/// The number is one more than its bits, of which 4 is Ctrl, and 64 and 128 are Caps Lock and Num Lock.
bool isOnlyCtrl(unsigned modifiers) {
    return ((modifiers - 1) & ~(64U | 128U)) == 4;
}

} // namespace

DetachKey::DetachKey(std::string_view name) : key_(keyNamed(name)) {}

bool DetachKey::isKey(std::string_view sequence) const {
    if (!sequence.starts_with("\x1b[") || (!sequence.ends_with('u') && !sequence.ends_with('~'))) {
        return false;
    }
    const std::vector<unsigned> numbers = parametersOf(sequence.substr(2));
    const auto key = static_cast<unsigned>(static_cast<unsigned char>(key_));
    if (sequence.ends_with('~')) {
        return numbers.size() == 3 && numbers[0] == 27 && isOnlyCtrl(numbers[1]) && numbers[2] == key;
    }
    // On a keyboard of another alphabet, the third part of the first number is the key's place on a US one.
    const bool named = numbers[0] == key || sequence.find(':' + std::to_string(key) + ';') != std::string_view::npos;
    const bool released = sequence.ends_with(":3u");
    return numbers.size() >= 2 && named && isOnlyCtrl(numbers[1]) && !released;
}

std::optional<std::size_t> DetachKey::find(std::string_view typed) {
    for (std::size_t at = 0; at < typed.size(); ++at) {
        if (typed[at] == (key_ & 0x1f)) {
            return at;
        }
        if (typed[at] == '\x1b' || sequence_.size() == longestKeySequence) {
            sequence_.clear();
        }
        sequence_ += typed[at];
        if (isKey(sequence_)) {
            return at + 1 - std::min(at + 1, sequence_.size());
        }
        if (sequence_.size() > 2 && typed[at] >= '@') {
            sequence_.clear();
        }
    }
    return std::nullopt;
}

} // namespace sandboxd::client
