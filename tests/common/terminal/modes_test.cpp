#include "common/terminal/escape_scanner.hpp"
#include "common/terminal/terminal_modes.hpp"
#include "tests/support/catch.hpp"

#include <random>

namespace sandboxd::test {
namespace {

TerminalModes modesAfter(std::string_view bytes, TerminalModes modes = {}) {
    EscapeScanner().feed(bytes, [&](std::string_view piece) { modes.see(piece); });
    return modes;
}

const std::vector<std::string> sequences{
    "\x1b[?1049h", "\x1b[?1049l", "\x1b[?1000;1006h", "\x1b[?25l",       "\x1b[?25h",
    "\x1b[>1u",    "\x1b[<u",     "\x1b[=5;2u",       "\x1b[>4;2m",      "\x1b[5 q",
    "\x1b=",       "\x1b(B",      "\x1b]0;title\a",   "\x1bP+q54\x1b\\", "\x1b[6n"};

} // namespace

TEST_CASE("the same sequences are found however the bytes are cut") {
    std::mt19937 random(7);
    for (int round = 0; round < 200; ++round) {
        std::vector<std::string> sent;
        std::string bytes;
        for (int count = 0; count < 12; ++count) {
            bytes += sent.emplace_back(sequences[random() % sequences.size()]) + std::string(random() % 3, 'x');
        }
        EscapeScanner scanner;
        std::vector<std::string> found;
        std::string whole;
        for (std::size_t at = 0, step = 0; at < bytes.size(); at += step) {
            step = 1 + random() % 9;
            scanner.feed(std::string_view(bytes).substr(at, step), [&](std::string_view piece) {
                whole += piece;
                if (piece.starts_with('\x1b')) {
                    found.emplace_back(piece);
                }
            });
        }
        CHECK(found == sent);
        CHECK(whole == bytes);

        const TerminalModes modes = modesAfter(bytes);
        CHECK(modesAfter(modes.enter()).enter() == modes.enter());
    }
}

TEST_CASE("a sequence that never ends is not held for ever") {
    EscapeScanner scanner;
    std::size_t passed = 0;
    scanner.feed("\x1b]" + std::string(100'000, 'x'), [&](std::string_view piece) { passed += piece.size(); });
    CHECK(passed == 100'002);
}

TEST_CASE("leaving undoes each mode, on the screen where it was set") {
    const TerminalModes modes = modesAfter("\x1b[>1u\x1b[?1049h\x1b[>3u\x1b[?1000;2004h\x1b[?25l\x1b[?12h\x1b[>4;2m");
    CHECK(modes.leave() == "\x1b[m\x1b[<1u\x1b[=0u\x1b[?1049l\x1b[<1u\x1b[=0u\x1b[?25h\x1b[?1000l\x1b[?2004l\x1b[>4m");
    CHECK(modesAfter("\x1b[?1049h\x1b[?1049l\x1b[>1u\x1b[<u").enter().empty());
}

TEST_CASE("what a terminal would answer is told from what it draws") {
    for (const char* request :
         {"\x1b[6n", "\x1b[>c", "\x1b[?2026$p", "\x1b[?u", "\x1b[>q", "\x1b]11;?\a", "\x1b]52;c;eA==\a"}) {
        CHECK(isRequest(request));
    }
    for (const char* drawing : {"\x1b[2J", "\x1b[1;31m", "\x1b[>1u", "\x1b[5 q", "\x1b]0;title\a", "can"}) {
        CHECK_FALSE(isRequest(drawing));
    }
}

} // namespace sandboxd::test
