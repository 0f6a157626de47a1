#include "common/sys/file.hpp"
#include "daemon/changes/patch.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/command.hpp"
#include "tests/support/files.hpp"

#include <fmt/format.h>
#include <random>

namespace sandboxd::test {
namespace {

files::PatchSide sideHolding(const std::string& name, const std::string& contents) {
    return {name, {.mode = 0644, .bytes = contents.size()}, [contents] { return memoryFile(contents); }};
}

int gitIn(const HostPath& directory, std::vector<std::string> words, const std::string& input = "") {
    words.insert(words.begin(), "git");
    return run({.words = words, .input = input, .directory = directory}).exitCode;
}

std::string numberedLines(int first, int last, std::string_view word = "line") {
    std::string text;
    for (int number = first; number <= last; ++number) {
        text += fmt::format("{} {}\n", word, number);
    }
    return text;
}

} // namespace

TEST_CASE("hunks have three lines of context, and merge when those touch") {
    const std::string before = numberedLines(1, 20);
    CHECK(files::textHunks(before, "new\n" + numberedLines(2, 7) + numberedLines(9, 19) + "line 20") ==
          "@@ -1,11 +1,10 @@\n-line 1\n+new\n line 2\n line 3\n line 4\n line 5\n line 6\n line 7\n-line 8\n"
          " line 9\n line 10\n line 11\n"
          "@@ -17,4 +16,4 @@\n line 17\n line 18\n line 19\n-line 20\n+line 20\n\\ No newline at end of file\n");
    CHECK(files::textHunks("", "a\n") == "@@ -0,0 +1 @@\n+a\n");
    CHECK(files::textHunks(before, before).empty());
}

TEST_CASE("lines are counted for text only") {
    const auto counts = files::countLines({sideHolding("a", "1\n2\n3\n"), sideHolding("a", "0\n1\ntwo\n3\n")}).value();
    CHECK(counts.added == 2);
    CHECK(counts.removed == 1);
    CHECK(files::countLines({.from = sideHolding("a", "1\n2")}).value().removed == 2);
    CHECK_FALSE(files::countLines({.to = sideHolding("a", std::string(1, '\0'))}));
    CHECK_FALSE(files::countLines({.to = sideHolding("a", std::string((8 << 20) + 1, 'x'))}));
}

TEST_CASE("git turns any text into any other with the patch between them") {
    SKIP_UNLESS(findProgram("git"), "needs git");
    std::mt19937 random(12);
    const auto someText = [&](std::size_t pieces) {
        std::string text;
        for (std::size_t count = random() % (pieces + 1); count > 0; --count) {
            text += std::vector{"a\n", "a\n", "b\n", "\n", "c", "d\r\n"}.at(random() % 6);
        }
        return text;
    };
    std::vector<std::pair<std::string, std::string>> pairs{
        {numberedLines(1, 2000), numberedLines(1, 1700, "other") + numberedLines(1990, 1995)},
        {numberedLines(1, 110'000), "start\n" + numberedLines(2, 109'999)}};
    while (pairs.size() < 400) {
        const std::string head = someText(12);
        const std::string middle = someText(12);
        const std::string tail = someText(12);
        const auto version = [&] { return fmt::format("{}{}{}{}{}", head, someText(3), middle, someText(3), tail); };
        pairs.emplace_back(version(), version());
    }
    const TempDir tree;
    files::Patch patch(files::PatchStyle::Exact, {tree.path()});
    for (std::size_t index = 0; index < pairs.size(); ++index) {
        const std::string name = std::to_string(index);
        tree.write(name, pairs[index].first);
        patch.add({sideHolding(name, pairs[index].first), sideHolding(name, pairs[index].second)});
    }
    REQUIRE(gitIn(tree.path(), {"apply", "--whitespace=nowarn"}, patch.take()) == 0);
    for (std::size_t index = 0; index < pairs.size(); ++index) {
        CAPTURE(index);
        CHECK((readFile(tree / std::to_string(index), SIZE_MAX) == pairs[index].second));
    }
}

TEST_CASE("a patch applies in a subdirectory of a repository, whichever hash that uses") {
    SKIP_UNLESS(findProgram("git"), "needs git");
    const std::string hash = GENERATE("sha1", "sha256");
    const TempDir top;
    REQUIRE(gitIn(top.path(), {"init", "-q", "--object-format=" + hash}) == 0);
    const HostPath project = top / "packages/web";
    const std::string binary("\0old", 4);
    top.write("packages/web/image", binary);
    top.write("packages/web/old name", "1\n2\n");

    files::Patch patch(files::PatchStyle::Exact, files::patchRootOf({project}));
    const auto side = [&](const char* path, const std::string& contents) {
        return sideHolding(patch.nameOf(project, path), contents);
    };
    patch.add({side("image", binary), side("image", binary + "er")});
    patch.add({.to = side("added", binary)});
    patch.add({side("old name", "1\n2\n"), side("src/n\u00e9w", "1\n3\n")});
    const std::string text = patch.take();
    CHECK_THAT(text, has("rename from \"packages/web/old name\""));
    REQUIRE(gitIn(project, {"apply"}, text) == 0);
    CHECK(readFile(project / "image") == binary + "er");
    CHECK(readFile(project / "added") == binary);
    CHECK(readFile(project / "src/n\u00e9w") == "1\n3\n");
    CHECK_FALSE(exists(project / "old name"));
}

} // namespace sandboxd::test
