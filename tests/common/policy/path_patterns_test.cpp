#include "common/policy/path_patterns.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/files.hpp"
#include "tests/support/shell.hpp"

#include <random>

namespace sandboxd::test {
namespace {

TEST_CASE("patterns match what git's do") {
    const TempDir tree;
    const std::vector<std::string> paths{"a/b/c/x.k", "a/b/x.k", "a/c/.e", "a/x.k", "b/a/y",
                                         "b/x.k/y",   "c",       ".e",     "x.k"};
    for (const std::string& path : paths) {
        tree.write(path, "");
    }
    shell(tree.path(), "git init -q");
    const std::vector<std::string> forms{"*.k",  "/x.k", "a/*.k", "a/**/x.k", "**/b", "a/**", "c",      "c/",
                                         "x.k/", ".*",   "*/a",   "a/b",      "?.k",  "[xy]", "**/c/*", "b/**/y"};
    for (unsigned seed = 0; seed < 100; ++seed) {
        std::mt19937 dice(seed);
        std::vector<std::string> patterns;
        for (auto count = 1 + dice() % 4; count > 0; --count) {
            const std::string sign = dice() % 3 == 0 ? "!" : "";
            patterns.push_back(sign + forms[dice() % forms.size()]);
        }
        CAPTURE(seed, patterns);
        tree.write(".git/info/exclude", asText(patterns));
        const std::string kept = '\n' + shell(tree.path(), "git ls-files --others --exclude-standard");
        for (const std::string& path : paths) {
            CAPTURE(path);
            REQUIRE(PathPatterns(patterns).covers(path, false) == (kept.find('\n' + path + '\n') == std::string::npos));
        }
    }
}

TEST_CASE("a literal pattern matches only its own path") {
    const PathPatterns patterns({PathPatterns::literal("a b/*[x]?\\")});
    CHECK(patterns.covers("a b/*[x]?\\", false));
    CHECK(!patterns.covers("a b/yx1\\", false));
    CHECK(!patterns.covers("c/a b/*[x]?\\", false));
}

TEST_CASE("a pattern that could match nothing is refused") {
    for (const char* pattern : {"", "!", "/", "../key", "~/key", "*.{pem,key}"}) {
        CAPTURE(pattern);
        CHECK_THROWS_AS(PathPatterns::check(pattern), Error);
    }
}

} // namespace
} // namespace sandboxd::test
