#include "daemon/artifacts/artifacts.hpp"

#include "common/evidence/sha256.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/files.hpp"
#include "tests/support/shell.hpp"

#include <fcntl.h>

using namespace sandboxd;
using namespace sandboxd::test;

namespace {

struct Output {
    TempDir source;
    TempDir out;

    [[nodiscard]] files::Artifacts collect(const std::string& script) const {
        const Fd from = openFile(source.path(), O_PATH);
        shell(source.path(), script);
        return files::collectArtifacts(from.get(), openFile(out.path(), O_PATH).get(), 1 << 20);
    }
    [[nodiscard]] std::string listing() const { return shell(out.path(), "find . ! -type d -printf '%P\\n' | sort"); }
};

} // namespace

TEST_CASE_METHOD(Output, "only regular files are copied and hashed") {
    const TempDir host;
    host.write("secret", "secret");
    const auto artifacts = collect(fmt::format(
        "mkdir sub; printf hello > sub/a; mkfifo fifo; ln -s {0}/secret link; ln -s {0} dir", host.path().native()));
    CHECK(listing() == "sub/a\n");
    REQUIRE(artifacts.listed.size() == 1);
    CHECK(artifacts.listed[0].path == "sub/a");
    CHECK(artifacts.listed[0].bytes == 5);
    CHECK(artifacts.listed[0].sha256 == sha256Hex("hello"));
    CHECK(artifacts.notices.size() == 3);
    CHECK_FALSE(artifacts.incomplete);
}

TEST_CASE_METHOD(Output, "an artifact keeps its executable bit and loses its setuid bit") {
    CHECK(collect("echo > tool; chmod 6777 tool; echo > data").listed.size() == 2);
    CHECK((statOf(openFile(out / "tool", O_PATH).get()).st_mode & 07122) == 0100);
    CHECK((statOf(openFile(out / "data", O_PATH).get()).st_mode & 07111) == 0);
}

TEST_CASE_METHOD(Output, "mode 000 and odd names keep no artifact back") {
    const auto artifacts = collect(R"sh(mkdir d; echo x > "d/$(printf 'a\n\033\377')"; chmod 0 d/* d .)sh");
    CHECK_FALSE(artifacts.incomplete);
    CHECK(readFile(out / "d/a\n\033\377") == "x\n");
}

TEST_CASE_METHOD(Output, "no link in the destination is written through") {
    const TempDir host;
    host.write("victim", "mine");
    shell(out.path(), fmt::format("ln -s {0}/victim soft; ln {0}/victim hard; ln -s {0} dir", host.path().native()));
    const auto artifacts = collect("mkdir dir; echo new | tee soft hard dir/victim");
    CHECK(readFile(host / "victim") == "mine");
    CHECK(readFile(out / "soft") == "new\n");
    CHECK(readFile(out / "hard") == "new\n");
    CHECK(artifacts.incomplete);
    CHECK_THAT(asText(artifacts.notices), has("dir/victim: skipped"));
}

TEST_CASE_METHOD(Output, "sparse files and hard links cannot multiply the work, nor crowd out honest files") {
    const auto artifacts = collect("truncate -s 1T a-huge; truncate -s 100K b-small; head -c 600000 /dev/urandom > c; "
                                   "ln c d; ln c e; echo honest > z");
    CHECK(listing() == "b-small\nc\nd\nz\n");
    CHECK(artifacts.incomplete);
    CHECK(artifacts.listed.at(0).sha256 == sha256Hex(std::string(100 << 10, '\0')));
    CHECK_THAT(asText(artifacts.notices), has("a-huge: skipped: a sparse file of 1 TiB"));
}

TEST_CASE_METHOD(Output, "a tree deeper than PATH_MAX is reported, and the rest is copied") {
    const auto artifacts = collect(makeDeepTree + "echo > top");
    CHECK(listing() == "top\n");
    CHECK(artifacts.incomplete);
    CHECK_THAT(asText(artifacts.notices), has("past the limit of 256 levels"));
}

TEST_CASE_METHOD(Output, "the list and the notices are bounded, and the copy is not") {
    const auto artifacts = collect("touch $(seq 1005); mkfifo $(seq -f p%g 50)");
    CHECK(artifacts.listed.size() == 1000);
    CHECK(artifacts.omitted == 5);
    CHECK(artifacts.notices.size() == 21);
    CHECK(shell(out.path(), "ls | wc -l") == "1005\n");
}

TEST_CASE("a tree's hash follows names, contents and link targets, and nothing else") {
    const auto hashOf = [](const std::string& change) {
        const TempDir tree;
        shell(tree.path(), "mkdir d; echo a > d/f; ln -s d/f l; mkfifo p; " + change);
        return files::hashTree(tree.path());
    };
    const std::string plain = hashOf("");
    CHECK(hashOf("touch -d 2001-01-01 d/f") == plain);
    for (const char* change : {"echo b > d/f", "mv d/f d/g", "ln -sfn d l", "mkdir e"}) {
        CHECK(hashOf(change) != plain);
    }
    CHECK_THROWS_WITH(hashOf("truncate -s 1T big"), has("limit of 100000 entries or 1 GiB"));
}
