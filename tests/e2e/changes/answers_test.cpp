#include "tests/e2e/project/at_terminal.hpp"

namespace sandboxd::test {
namespace {

struct Answering : AtTerminal {
    /// Gives one answer to each question, and waits for the exit code.
    void review(const std::string& answers, int exitCode) {
        type("sandboxctl changes review last 2>~/said; echo ended $?");
        for (std::size_t place = 0; place < answers.size(); ++place) {
            see(std::to_string(place + 1) + '/' + std::to_string(answers.size()));
            type(answers.substr(place, 1));
        }
        see("ended " + std::to_string(exitCode));
    }
    [[nodiscard]] std::string said() const { return host("cat ~/said"); }
};

} // namespace

TEST_CASE_METHOD(Answering, "a review does not apply the moved file that an applied one needs, against its answer") {
    host("echo old >a");
    REQUIRE(inside("dev", "echo 0 >0; mv a a.bak; echo new >a; echo z >z").exitCode == 0);
    review(GENERATE("aasa", "aada"), 1);
    CHECK_THAT(said(), has("/a would also apply ") && has("/a.bak, so nothing was done"));
    CHECK(host("ls; cat a") == "a\nold\n");
    CHECK_THAT(host("sandboxctl changes diff last"), has("a.bak"));
}

TEST_CASE_METHOD(Answering, "a review does not replace a skipped file with the directory of an applied one") {
    host("echo old >d");
    REQUIRE(inside("dev", "rm d; mkdir d; echo new >d/x").exitCode == 0);
    review("sa", 1);
    CHECK_THAT(said(), has("/d/x would also apply "));
    CHECK(host("cat d") == "old\n");
}

TEST_CASE_METHOD(Answering, "a review does not discard a skipped file with the directory that it replaced") {
    host("mkdir d; echo old >d/x; echo other >d/y");
    REQUIRE(inside("dev", "rm -r d; echo new >d").exitCode == 0);
    review("sds", 1);
    CHECK_THAT(said(), has("/d/x would also discard "));
    CHECK_THAT(host("sandboxctl changes diff -p last"), has("+new"));
}

TEST_CASE_METHOD(Answering, "a review says that a directory's own change stays pending") {
    host("mkdir -m 755 d");
    REQUIRE(inside("dev", "chmod 700 d; echo new >d/x").exitCode == 0);
    review(GENERATE("as", "ds"), 0);
    CHECK_THAT(said(), has("/d itself stays pending"));
}

TEST_CASE_METHOD(Answering, "a review does not call the target of a discarded rename pending") {
    host("mkdir d; echo old >d/x; echo other >d/y; echo moved >f");
    REQUIRE(inside("dev", "rm -r d; mv f d").exitCode == 0);
    review("dss", 0);
    CHECK_THAT(said(), !has("stays pending"));
    CHECK_THAT(host("sandboxctl changes diff -p last"), has("-other") && !has("moved"));
}

} // namespace sandboxd::test
