#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace sandboxd::client {

/// Ctrl and one key, as a terminal sends it: plainly, under the Kitty keyboard protocol, or under modifyOtherKeys.
class DetachKey {
public:
    /// `name` is like "ctrl-\" or "ctrl-q". Throws Error.
    explicit DetachKey(std::string_view name);

    /// Takes what was typed next. If the key is in it, returns how many bytes came before it.
    std::optional<std::size_t> find(std::string_view typed);

private:
    [[nodiscard]] bool isKey(std::string_view sequence) const;

    char key_;
    /// From the last ESC on, which may have come with an earlier piece.
    std::string sequence_;
};

} // namespace sandboxd::client
