#include "tests/support/catch.hpp"
#include "tests/support/command.hpp"
#include "tests/support/files.hpp"

namespace sandboxd::test {

TEST_CASE("a case that is skipped within a passing program is named after the run") {
    SKIP_UNLESS(findProgram("ctest") && findProgram("python3"), "needs ctest and python3");
    const TempDir build;
    const auto skippedAfter = [&](const std::string& tests) {
        build.write("CTestTestfile.cmake", tests);
        REQUIRE(run({.words = {"ctest"}, .directory = build.path()}).exitCode == 0);
        return run({.words = {sourceRoot() / "scripts/skipped-tests", build.path()}}).out;
    };
    CHECK(skippedAfter("add_test(plain true)") == "No test was skipped.\n");

    build.write("sample.py", "import unittest\n"
                             "class Sample(unittest.TestCase):\n"
                             "    def test_runs(self): pass\n"
                             "    def test_left_out(self): self.skipTest('needs IPv6')\n");
    const std::string self = std::filesystem::read_symlink("/proc/self/exe");
    const std::string skipped =
        skippedAfter("add_test(native \"" + self + "\" [sample])\nadd_test(python python3 -m unittest -v sample)\n");
    CHECK_THAT(skipped, has("Skipped (2):\n") && has("  native: a sample that is left out: on purpose\n") &&
                            has("  python: test_left_out") && has("needs IPv6") && !has("test_runs"));
}

TEST_CASE("a sample that is left out", "[.][sample]") {
    noteSkip("on purpose");
}

TEST_CASE("a sample that runs", "[.][sample]") {
    CHECK(exists(sourceRoot()));
}

} // namespace sandboxd::test
