#include "common/terminal/key_filter.hpp"
#include "tests/support/catch.hpp"

#include <vector>

namespace sandboxd::test {
namespace {

struct TimedInput {
    int atMs = 0;
    std::string bytes;
};

/// The first answer that a question, shown at time 0, takes from `inputs`. '-' for none.
char answerFrom(const std::vector<TimedInput>& inputs) {
    const KeyFilter::Time shown = KeyFilter::Time() + std::chrono::hours(1);
    KeyFilter filter("yn", shown);
    for (const auto& [atMs, bytes] : inputs) {
        if (const auto key = filter.take(shown + std::chrono::milliseconds(atMs))) {
            return *key;
        }
        filter.feed(bytes, shown + std::chrono::milliseconds(atMs));
    }
    return filter.take(shown + std::chrono::hours(1)).value_or('-');
}

TEST_CASE("a key answers only after the question's first half second") {
    CHECK(answerFrom({{0, "y"}, {499, "y"}}) == '-');
    CHECK(answerFrom({{499, "y"}, {500, "n"}}) == 'n');
    CHECK(answerFrom({{600, "Y\r"}}) == 'y');
}

TEST_CASE("a key that is read late may have been typed early, and is dropped") {
    const KeyFilter::Time shown = KeyFilter::Time() + std::chrono::hours(1);
    KeyFilter filter("yn", shown);
    filter.feed("y", shown + std::chrono::seconds(5));
    CHECK_FALSE(filter.take(shown + std::chrono::seconds(6)));
}

TEST_CASE("text that is pasted, or typed on for the workload, is no answer") {
    CHECK(answerFrom({{600, "yes"}}) == '-');
    CHECK(answerFrom({{600, "y"}, {620, "y"}}) == '-');
    CHECK(answerFrom({{400, "w"}, {600, "h"}, {800, "y"}}) == '-');
    CHECK(answerFrom({{400, "w"}, {900, "y"}}) == 'y');
    CHECK(answerFrom({{600, "\x1b"}, {1200, "n"}}) == 'n');
}

TEST_CASE("no reply of a terminal's is an answer, however late it comes and wherever it is cut") {
    const std::string reply = GENERATE("\x1b[0n", "\x1b[?2026;2$y", "\x1b]ly\x1b\\", "\x1bP1+ry\x1b\\", "\x1b[M yy",
                                       "\x9b?7;1$y", "\x1b[200~y\x1b[201~");
    for (std::size_t cut = 1; cut < reply.size(); ++cut) {
        CAPTURE(reply, cut);
        CHECK(answerFrom({{5000, reply.substr(0, cut)}, {5400, reply.substr(cut)}}) == '-');
        CHECK(answerFrom({{5000, reply.substr(0, cut)}, {5400, reply.substr(cut)}, {6000, "n"}}) == 'n');
    }
    CHECK(answerFrom({{5000, "\x1b[?7;1$"}, {60000, "y"}}) == '-');
}

} // namespace
} // namespace sandboxd::test
