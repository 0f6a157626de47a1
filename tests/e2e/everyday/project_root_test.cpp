#include "tests/e2e/everyday/dev_user.hpp"

namespace sandboxd::test {
namespace {

TEST_CASE("git works in a subdirectory, and the command starts there") {
    const DevUser user;
    CHECK(user.output("cd src; dev sh -c 'git log -1 --format=%s; ls'") == "first\na.txt\n");
    CHECK(user.attempt("cd src; sandboxctl run -- git log").exitCode == 128);
}

TEST_CASE("the command starts in the caller's own spelling of its directory") {
    const DevUser user;
    const std::string spelled = user.daemon.home() / "work/src";
    CHECK(user.output("ln -s \"$PWD\" ~/work; cd ~/work/src; dev sh -c 'pwd; cat \"$PWD/a.txt\"'") ==
          spelled + "\none\n");
    CHECK(user.output("cd src; PWD=/usr dev ls") == "a.txt\n");
}

TEST_CASE("git works in a worktree of a bare repository, whose other worktrees stay out") {
    const DevUser user;
    const std::string place = GENERATE("~/trees", "~/bare.git", "~/bare.git/trees");
    user.host("git clone -q --bare . ~/bare.git; cd ~/bare.git; git worktree add -q " + place +
              "/main main;"
              "git worktree add -q " +
              place + "/other; echo neighbour >" + place + "/other/note");
    CHECK(user.output("cd " + place +
                      "/main/src; dev sh -c 'echo two >a.txt; git commit -qam second; git log --format=%s;"
                      "cat ../../other/note 2>/dev/null; true'") == "second\nfirst\n");
}

TEST_CASE("work in a worktree within its bare repository reaches the host, and git's own files stay guarded") {
    const DevUser user;
    const std::string place = GENERATE("~/bare.git", "~/bare.git/trees");
    user.host("git clone -q --bare . ~/bare.git; cd ~/bare.git; git worktree add -q " + place +
              "/main main;"
              "git worktree add -q " +
              place + "/other");
    CHECK(user.output("cd " + place + R"sh(/main
        dev sh -c 'echo two >src/a.txt; git commit -qam second'; sandboxctl changes apply last >&2
        sandboxctl run -p coding-agent -- sh -ec 'echo 3 >src/a.txt; touch new; git add -A; git commit -qm third
            cd "$(git rev-parse --git-common-dir)"; mkdir remotes; touch hooks/post-commit || true'
        git log --format=%s; git status --porcelain; git -C ../other status --porcelain
        test ! -e ~/bare.git/remotes; test ! -e ~/bare.git/hooks/post-commit)sh") == "third\nsecond\nfirst\n");
}

TEST_CASE("a work tree that is the home directory does not count") {
    const DevUser user;
    user.host("git init -q ~; mkdir ~/notes; echo private >~/diary");
    CHECK(user.output("cd ~/notes; dev ls ..") == "notes\n");
}

TEST_CASE("a .git file that came with a download brings in nothing") {
    const DevUser user;
    user.host("mkdir -p ~/download/sub; echo \"gitdir: $PWD/.git\" >~/download/.git; touch ~/download/beside");
    REQUIRE(user.output("cd ~/download/sub; git log --format=%s") == "first\n");
    CHECK(user.output("cd ~/download/sub; dev ls -A ..") == "sub\n");
    CHECK(user.attempt("cd ~/download; dev git log").exitCode == 128);
}

TEST_CASE("a clone with alternates gets a notice, whose flag mounts them") {
    const DevUser user;
    const Outcome refused =
        user.attempt("git clone -q --shared . ~/clone; cd ~/clone; sandboxctl run -p dev -- git log");
    CHECK(refused.exitCode != 0);
    CHECK(user.output("cd ~/clone; sandboxctl run -p dev " + advisedFlags(refused.err) + " -- git log --format=%s") ==
          "first\n");
}

TEST_CASE("a writable project grows to the repository only when the user asks") {
    const DevUser user;
    user.daemon.policy("in-place", "extends: dev\nfilesystem: {project: writable}");
    const auto seesTop = [&](const std::string& options) {
        return user.attempt("cd src; sandboxctl run " + options + " -- test -e ../.git").exitCode == 0;
    };
    CHECK(!seesTop("-p coding-agent"));
    CHECK(!seesTop("-p in-place"));
    CHECK(!seesTop("-p dev --set filesystem.project=writable"));
    CHECK(seesTop("-p coding-agent --set filesystem.projectRoot=repository"));
    CHECK(seesTop("-p package-install"));
}

TEST_CASE("hide still names a file in the caller's directory when the project grows") {
    const DevUser user;
    user.daemon.policy("own", "extends: dev\nfilesystem: {hide: [key]}");
    user.host("echo secret | tee key >src/key");
    CHECK(user.output("cd src; dev cat key ../key") == "secret\nsecret\n");
    CHECK(user.output("cd src; sandboxctl run -p own -- cat key ../key").empty());
}

} // namespace
} // namespace sandboxd::test
