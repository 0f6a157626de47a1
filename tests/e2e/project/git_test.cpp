#include "tests/e2e/project/user.hpp"
#include "tests/support/shell.hpp"

using namespace sandboxd;
using namespace sandboxd::test;

namespace {

struct GitUser : User {
    GitUser() { makeRepository(); }

    /// Runs `first` inside, then `onHost` while that run is live, then `last` inside.
    void meanwhile(const std::string& first, const std::string& onHost, const std::string& last = ":") const {
        Background live(
            daemon.ctlCommand({"run", "-p", "dev", "--", "sh", "-ec", first + "; echo ready; read -r _; " + last}));
        live.readUntil("ready\n");
        host(onHost);
        live.write("\n");
        REQUIRE(live.wait().exitCode == 0);
    }

    /// Returns all that it printed.
    std::string apply() const {
        const Outcome outcome = daemon.ctl({"changes", "apply", "last"});
        REQUIRE(outcome.exitCode == 0);
        host("git fsck --strict");
        return outcome.out + outcome.err;
    }

    [[nodiscard]] bool nothingPending() const {
        return host("sandboxctl changes list --json").find("runId") == std::string::npos;
    }
};

} // namespace

TEST_CASE_METHOD(GitUser, "a git status on the host is no conflict with a commit inside") {
    meanwhile("echo two >new; git add -A; git commit -qm second", "touch -d tomorrow file; git status");
    CHECK_THAT(host("sandboxctl changes diff last"), has("second") && !has("objects"));
    apply();
    CHECK(host("git log -1 --format=%s; git status --porcelain") == "second\n");
    CHECK(nothingPending());

    host("git gc -q; sandboxctl changes undo last");
    CHECK(host("git log -1 --format=%s; git status --porcelain") == "first\n");
    apply();
    CHECK(host("git log -1 --format=%s; git status --porcelain") == "second\n");
}

TEST_CASE_METHOD(GitUser, "a git gc inside loses nothing that the host did") {
    host("git branch old; git branch kept; git pack-refs --all");
    meanwhile("git commit -q --allow-empty -m second; git gc -q",
              "git branch -d old; git branch -f kept $(git commit-tree -p HEAD -m mine HEAD:); git gc -q");
    apply();
    CHECK(host("git branch --format='%(refname:short) %(subject)'") == "kept mine\nmain second\n");
}

TEST_CASE_METHOD(GitUser, "a run that only looked leaves nothing pending, whatever the host did meanwhile") {
    host("touch -d tomorrow file");
    REQUIRE(inside("dev", "git status; git log").exitCode == 0);
    CHECK(nothingPending());
    meanwhile(":", "echo two >file; git commit -qam second", "git status");
    CHECK(nothingPending());
}

TEST_CASE_METHOD(GitUser, "where both sides committed, the command that apply prints merges the two") {
    meanwhile("echo two >file; echo x >theirs; git add -A; git commit -qm inside",
              "echo x >mine; git add mine; git commit -qm outside");
    const std::string said = apply();
    const auto start = said.find("git add -A && git merge refs/sandboxd/");
    REQUIRE(start != std::string::npos);
    host(said.substr(start, said.find('\n', start) - start));
    CHECK(host("git status --porcelain; git log --no-merges --format=%s | sort") == "first\ninside\noutside\n");
}

TEST_CASE_METHOD(GitUser, "a commit on the branch that the host switched to during the run lands there") {
    meanwhile(":", "git checkout -qb next; echo x >mine; git add mine; git commit -qm outside",
              "echo two >file; git commit -qam inside");
    apply();
    CHECK(host("git status --porcelain; git log --format=%s%d") == "inside (HEAD -> next)\noutside\nfirst (main)\n");
}

TEST_CASE_METHOD(GitUser, "a commit that holds a flagged file waits with it") {
    REQUIRE(inside("dev", "echo evil >.envrc; git add -A; git commit -qm second; rm .envrc").exitCode == 0);
    CHECK_THAT(apply(), has(".envrc"));
    CHECK(host("git log -1 --format=%s") == "first\n");
    CHECK(host("sandboxctl changes apply --include-flagged last >&2; git log -1 --format=%s") == "second\n");
}

TEST_CASE_METHOD(GitUser,
                 "links, unknown files and new repositories in an overlay are flagged, and commits still land") {
    REQUIRE(inside("dev",
                   "git commit -q --allow-empty -m second; git init -q nested; cd .git; ln -sf ../file COMMIT_EDITMSG;"
                   "mkdir sequencer; echo x >sequencer/opts; echo /x >objects/info/alternates")
                .exitCode == 0);
    apply();
    CHECK(host("git log -1 --format=%s; find . -type l -o -name sequencer -o -name alternates -o -path './nested/*'") ==
          "second\n");
}

TEST_CASE_METHOD(GitUser, "review runs no program that a run's git config or hooks name") {
    const std::string plant = "printf '#!/bin/sh\\ntouch " + (daemon.home() / "ran").native() +
                              "\\n' >probe; chmod +x probe; git add probe; git commit -qm second;"
                              "cp probe .git/hooks/reference-transaction; git config core.fsmonitor $PWD/probe";
    host("cp -a . ~/control; cd ~/control; " + plant + "; git status; rm ~/ran");
    REQUIRE(inside("dev", plant).exitCode == 0);
    host("sandboxctl changes diff last; sandboxctl changes apply --include-flagged last; grep fsmonitor .git/config;"
         "sandboxctl changes undo last");
    CHECK_FALSE(std::filesystem::exists(daemon.home() / "ran"));
}

TEST_CASE_METHOD(GitUser, "a disk that is too full for a run's commits is called full, and nothing is half applied") {
    SKIP_UNLESS(canMount(), "this host does not let a test mount");
    daemon.project().write("script", R"sh(
        mkdir project state; mount -t tmpfs -o size=8m none project; mount -t tmpfs -o size=30m,mode=700 none state
        export SANDBOXD_SOCKET=$HOME/small.sock
        sandboxd --socket $SANDBOXD_SOCKET --state-dir $PWD/state 2>/dev/null & trap "kill $!; wait" EXIT
        until test -S $SANDBOXD_SOCKET; do sleep 0.05; done
        cd project; git init -q; git commit -q --allow-empty -m first
        sandboxctl run -q -p dev -- sh -c 'head -c 2M /dev/urandom >big; git add big; git commit -qm big; rm big'
        for disk in . ../state; do
            cat /dev/zero >$disk/fill 2>/dev/null || truncate -s -600K $disk/fill
            sandboxctl changes apply last 2>&1 | grep -c 'disk is full'
            git log --format=%s; find .git -name '*.lock' -o -name 'tmp_*'; rm $disk/fill
        done
        sandboxctl changes apply last >&2; git log -1 --format=%s
    )sh");
    CHECK(host("unshare -rm sh -e script") == "1\nfirst\n1\nfirst\nbig\n");
}

TEST_CASE_METHOD(GitUser, "a link planted in a writable .git is disarmed, after a crash of the daemon too") {
    host("echo precious >~/notes");
    const std::string plant = "echo x >.envrc; ln -sf " + (daemon.home() / "notes").native() + " .git/COMMIT_EDITMSG";
    SECTION("at the end of the run") {
        CHECK_THAT(inside("coding-agent", plant).err, has("COMMIT_EDITMSG: appeared") && has(".envrc: changed"));
    }
    SECTION("at the next start") {
        Background live(
            daemon.ctlCommand({"run", "-p", "coding-agent", "--", "sh", "-ec", plant + "; echo ready; cat"}));
        live.readUntil("ready\n");
        daemon.kill();
        host("test -L .git/COMMIT_EDITMSG");
        daemon.start();
        host("test ! -L .git/COMMIT_EDITMSG");
        CHECK_THAT(inside("coding-agent", "true").err, has("COMMIT_EDITMSG: appeared"));
    }
    CHECK(host("git commit -q --allow-empty -m second; cat ~/notes") == "precious\n");
}
