#include "tests/e2e/everyday/dev_user.hpp"

#include <fmt/format.h>

namespace sandboxd::test {
namespace {

TEST_CASE("the catalog hides .env and .env.* at any depth, but not the examples") {
    const DevUser user;
    user.host("mkdir -p a/b; for name in .env .env.local a/b/.env a/.env.test.local; do echo T=decoy >$name; done;"
              "for name in .env.example a/.env.test.sample a/b/.envrc; do echo T=shown >$name; done");
    for (const std::string policy : {"default", "dev", "package-install", "coding-agent"}) {
        CHECK(user.output("sandboxctl run -p " + policy + " -- grep -rh T= . --exclude-dir=.git") ==
              "T=shown\nT=shown\nT=shown\n");
    }
    CHECK_THAT(user.output("sandboxctl run --set filesystem.hide=[] -- cat .env a/b/.env"), has("decoy\nT=decoy"));
}

TEST_CASE("a hidden file reads as empty, so a loader goes on") {
    const DevUser user;
    CHECK(user.output("echo TOKEN=decoy >.env; dev sh -ec 'if [ -e .env ]; then . ./.env; fi; echo \"[$TOKEN]\"'") ==
          "[]\n");
}

TEST_CASE("hidePatterns takes *, ** and !, and hide stays literal") {
    const DevUser user;
    user.daemon.policy("own", "extends: default\nfilesystem: {hidePatterns: ['keys/**/*.pem', '!public.pem', vault/]}");
    user.host("mkdir -p keys/a/b src/vault; for name in keys/x.pem keys/a/b/y.pem keys/public.pem z.pem src/vault/k "
              "vault b.txt;"
              "do echo in >\"$name\"; done");
    CHECK(user.output("sandboxctl run -p own -- grep -rlx in . --exclude-dir=.git | sort") ==
          "./b.txt\n./keys/public.pem\n./vault\n./z.pem\n");
    CHECK_THAT(user.attempt("sandboxctl run --set 'filesystem.hide+=\"*.txt\"' -- true").err,
               has("list it in filesystem.hidePatterns"));
}

TEST_CASE("a tracked hidden file shows no change, and is neither committed nor applied empty") {
    const DevUser user;
    const std::string policy = GENERATE("dev", "coding-agent");
    user.host(
        "echo PORT=1 | tee .env >src/.env.test; git add -A; git commit -qm env; git gc -q; echo KEY=decoy >>.env");
    CHECK(user.output("sandboxctl run -p " + policy +
                      " -- sh -ec 'git reset -q --hard; git status --porcelain; ! grep decoy .env; echo two >src/a.txt;"
                      "git add -A; git commit -qm second; git show HEAD:.env HEAD:src/.env.test'") ==
          "PORT=1\nPORT=1\n");
    if (policy == "dev") {
        user.host("sandboxctl changes apply last");
    }
    CHECK(user.output("cat .env src/a.txt; git show HEAD:.env") == "PORT=1\nKEY=decoy\ntwo\nPORT=1\n");
}

TEST_CASE("an untracked hidden file is not committed, even by force, and other repositories are left alone") {
    const DevUser user;
    user.host("mkdir 'a b'; echo KEY=decoy | tee .env >'a b/.env.local'");
    CHECK(user.output("dev sh -c \"git add -A; git add -f .env; git add -f 'a b'; git ls-files\"") == "src/a.txt\n");
    CHECK(user.output("dev sh -ec 'git init -q /tmp/own; cd /tmp/own; echo x >.env; git add -A; git ls-files'") ==
          ".env\n");
}

TEST_CASE("a path that matches only in another letter case gets a warning") {
    const DevUser user;
    const Outcome outcome = user.attempt("touch src/.ENV.local Key; sandboxctl run --set filesystem.hide+=key -- true");
    CHECK_THAT(outcome.err, has("src/.ENV.local is not hidden") && has("Key is not hidden"));
}

TEST_CASE("a file to hide is found however it came to be since the last run") {
    const DevUser user;
    user.host("mkdir -p a/b/c d/e ~/away/deep; echo decoy >~/away/deep/.env; echo decoy >d/plain");
    const std::string search = "sandboxctl run -q -- sh -c 'grep -rlx decoy . 2>/dev/null; true';";
    REQUIRE(user.output(search + search + search) == "./d/plain\n./d/plain\n./d/plain\n");
    for (const std::string change :
         {"mv d/plain d/e/.env", "echo decoy >a/b/c/.env.local", "mv ~/away a/b", "mv a/b d/e/f",
          "mkdir -p n/e/w; echo decoy >n/e/w/.env", "rm -r d/e", "mv n .git"}) {
        CAPTURE(change);
        CHECK(user.output(fmt::format("{0};{1}{1}", change, search)).empty());
    }
}

TEST_CASE("a workload cannot put a hidden file where the next run would miss it") {
    const DevUser user;
    user.host("mkdir api web; echo decoy | tee api/.env >web/.env");
    const std::string agent = "sandboxctl run -q -p coding-agent -- bash -c ";
    user.host(
        agent +
        R"('set -e; chmod 0 api; top=$PWD; for n in $(seq 30); do d=$(printf %0200d 0); mkdir $d; cd $d; done; mv $top/web .')");
    CHECK(user.output(agent + "'chmod 755 api; cat api/.env; grep -rhx decoy .; true'").empty());
    CHECK(user.output("chmod 755 api; grep -rhx decoy .; rm -r 0*") == "decoy\ndecoy\n");
}

TEST_CASE("files move freely between directories that hold hidden ones") {
    const DevUser user;
    user.host("mkdir api; touch api/.env src/.env");
    CHECK(user.output("sandboxctl run -q -p coding-agent -- git mv src/a.txt api; ls api") == "a.txt\n");
}

} // namespace
} // namespace sandboxd::test
