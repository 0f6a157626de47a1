#pragma once

#include <array>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace sandboxd {

/// The lasting modes that a program has put its terminal into: the other screen, the mouse, the keyboard's protocol.
class TerminalModes {
public:
    /// Takes a piece from an `EscapeScanner`.
    void see(std::string_view piece);

    /// What puts a fresh terminal into these modes.
    [[nodiscard]] std::string enter() const;
    /// What takes a terminal out of them again.
    [[nodiscard]] std::string leave() const;

private:
    void seeControl(char marker, const std::vector<unsigned>& numbers, std::string_view end);
    void setPrivateMode(unsigned mode, bool on);
    void seeKeyboard(char marker, const std::vector<unsigned>& numbers);

    /// DEC private modes that differ from a fresh terminal's.
    std::set<unsigned> changed_;
    bool otherScreen_ = false;
    /// The Kitty keyboard protocol's stack of flags, which each screen has.
    std::array<std::vector<unsigned>, 2> keyboard_;
    unsigned modifyOtherKeys_ = 0;
    unsigned cursorShape_ = 0;
    bool applicationKeypad_ = false;
    bool scrollRegion_ = false;
};

/// The numbers of a control sequence's parameters, with 0 for one that is left out. Sub-parameters are passed over.
std::vector<unsigned> parametersOf(std::string_view text);

} // namespace sandboxd
