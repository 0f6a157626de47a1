#include "tests/e2e/project/at_terminal.hpp"

#include <algorithm>

namespace sandboxd::test {

TEST_CASE_METHOD(User, "npm install, a build, an edit and a commit give a diff of one screen") {
    SKIP_UNLESS(findProgram("npm"), "npm is not installed");
    makeRepository();
    host(R"sh(mkdir -p ~/package/lib src; echo '{"name": "library", "version": "1.0.0"}' >~/package/package.json
        for n in $(seq 300); do echo "exports.n = $n" >~/package/lib/$n.js; done
        tar -C ~ -czf library.tgz package
        echo '{"dependencies": {"library": "file:library.tgz"},
               "scripts": {"build": "cp -r node_modules/library/lib dist"}}' >package.json
        printf 'node_modules\ndist\n' >.gitignore; seq 5 >src/main.js; git add -A; git commit -qm project)sh");
    REQUIRE(inside("dev", "npm install --offline --no-audit; npm run build; sed -i s/3/three/ src/main.js;"
                          "git commit -qam 'Spell a number out'; touch node_modules/library/.envrc")
                .exitCode == 0);
    const std::string text = host("sandboxctl changes diff last");
    CHECK(std::ranges::count(text, '\n') <= 15);
    CHECK_THAT(text, has("changed  src/main.js +1 -1\n") && has(" Spell a number out\n") && !has("objects") &&
                         has("ignored  node_modules/ (") && has("ignored  dist/ (") && has("library/.envrc"));
    CHECK(text.find("src/main.js") < text.find("ignored"));
    for (const std::string flag : {"--all", "--json"}) {
        CHECK_THAT(host("sandboxctl changes diff last " + flag), has("node_modules/library/lib/300.js"));
    }
}

TEST_CASE_METHOD(User, "a run cannot fold its own files away by changing what git ignores") {
    makeRepository();
    const std::string where = GENERATE(".gitignore", "src/.gitignore", ".git/info/exclude");
    REQUIRE(inside("dev",
                   "mkdir -p src/quiet .git/info; echo x >src/quiet/a.c; echo y >src/quiet/b.c; echo quiet >>" + where)
                .exitCode == 0);
    CHECK_THAT(host("sandboxctl changes diff last"), has("src/quiet/a.c") && has("src/quiet/b.c"));
}

TEST_CASE_METHOD(AtTerminal, "a review applies, keeps and discards what was answered, and undo takes it back") {
    makeRepository();
    host("echo build >.gitignore; mkdir old; echo moved >old/f; git add -A; git commit -qm more");
    REQUIRE(inside("dev", "echo a >a; echo b >b; echo two >file; git commit -qam second; mv old renamed;"
                          "mkdir build; touch build/x build/y build/.envrc")
                .exitCode == 0);
    type("sandboxctl changes review; echo ended $?");
    const auto answer = [this](const std::string& shown, const std::string& word) {
        see(shown);
        type(word);
    };
    answer("added    a +1", "discard");
    answer("added    b +1", "s");
    answer("build/.envrc", "s");
    answer("changed  file +1 -1", "v");
    answer("-one\n+two", "a");
    answer("renamed  old/ -> renamed/", "a");
    answer(" second", "a");
    answer("ignored  build/", "d");
    see("ended 0");
    CHECK(host("cat file renamed/f; git log -1 --format=%s; ls") == "two\nmoved\nsecond\nfile\nrenamed\n");
    CHECK_THAT(host("sandboxctl changes diff --all last"),
               has("added    b") && has("build/.envrc") && !has("added    a") && !has("build/x"));

    host("sandboxctl changes undo last");
    CHECK(host("cat file old/f; git log -1 --format=%s; ls") == "one\nmoved\nmore\nfile\nold\n");
    CHECK_THAT(host("sandboxctl changes diff last"), has("changed  file") && has("added    b") && has(" second"));
}

TEST_CASE_METHOD(AtTerminal, "a long diff opens in less, in colour, and Ctrl-C there leaves the terminal to it") {
    SKIP_UNLESS(findProgram("less"), "less is not installed");
    REQUIRE(inside("dev", "seq 100 >numbers").exitCode == 0);
    type("sandboxctl changes diff -p last; echo ended $?");
    see("added    numbers +100\n");
    press("C-c");
    press("G");
    see("\n+100\n");
    press("q");
    see("ended 0");
}

TEST_CASE_METHOD(User, "a patch applies in the subdirectory of its run, with either kind of hash") {
    const std::string hash = GENERATE("sha1", "sha256");
    host("git init -q --object-format=" + hash + R"(; mkdir sub; echo old >sub/text; printf '\0old' >sub/binary)");
    REQUIRE(inside("dev", R"(echo new >text; printf '\0new' >binary)", "sub").exitCode == 0);
    CHECK(host("cd sub; sandboxctl changes diff --patch last | git apply; cat text; tail -c 3 binary") == "new\nnew");
}

} // namespace sandboxd::test
