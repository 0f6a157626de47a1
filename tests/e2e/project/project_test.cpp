#include "tests/e2e/project/user.hpp"
#include "tests/support/shell.hpp"

#include <cstdlib>
#include <random>

namespace sandboxd::test {
namespace {

constexpr const char* describeTree =
    "find . -mindepth 1 -printf '%p %y %m %l\\n' | sort; find . -type f -exec cksum {} + | sort";

/// Many of them fail, on a name that is missing or of the wrong kind.
std::string randomEdits(std::mt19937& random) {
    const auto pick = [&](const std::vector<std::string>& choices) { return choices.at(random() % choices.size()); };
    const std::vector<std::string> names{"a", "b", "c", "a/a", "a/b", "b/a", "a/a/c", "'d e'"};
    std::string script = "set +e; exec 2>/dev/null\n";
    for (int edit = 0; edit < 15; ++edit) {
        const std::string text = std::to_string(random());
        const std::string other = pick(names);
        script += pick({"echo " + text + " >", "echo " + text + " >>", "mkdir -p ", "mkdir -p ", "rm -rf ",
                        "chmod 750 ", "ln -s nowhere/" + text + ' ', "mv " + other + ' ', "cp -r " + other + ' '});
        script += pick(names) + '\n';
    }
    return script;
}

} // namespace

TEST_CASE_METHOD(User, "each project mode shows and lets through what it says") {
    host("echo old >file");
    for (const std::string mode : {"none", "read-only", "overlay", "writable"}) {
        CAPTURE(mode);
        daemon.policy("mode", "enforcement: {mode: best-effort}\nfilesystem: {project: " + mode + "}\n");
        const std::string file = daemon.project() / "file";
        CHECK(inside("mode", "cat " + file).out == (mode == "none" ? "" : "old\n"));
        CHECK((inside("mode", "pwd").out == host("pwd")) == (mode != "none"));
        CHECK((inside("mode", "echo new >" + file).exitCode == 0) == (mode == "overlay" || mode == "writable"));
        CHECK(host("cat file") == (mode == "writable" ? "new\n" : "old\n"));
    }
}

TEST_CASE_METHOD(User, "hide and protect hold in every mode, and leave nothing on the host") {
    const std::string storage = GENERATE("memory", "disk");
    CAPTURE(storage);
    const std::string mode = GENERATE("read-only", "overlay", "writable");
    CAPTURE(mode);
    host("mkdir keys ci; echo secret >keys/key; echo secret >token; echo kept >ci/job");
    const std::string before = host(describeTree);
    const std::string base =
        "enforcement: {mode: best-effort}\nfilesystem:\n  project: " + mode + "\n  storage: " + storage + '\n';
    daemon.policy("open", base);
    daemon.policy("guarded", base + "  hide: [keys, token, absent]\n  protect: [ci/job]\n");
    REQUIRE(inside("open", "cat keys/key token").out == "secret\nsecret\n");
    REQUIRE((inside("open", "touch ci/job").exitCode == 0) == (mode != "read-only"));

    CHECK(inside("guarded", "cat keys/key token ci/job").out == "kept\n");
    for (const char* attempt : {"echo x >ci/job", "rm ci/job", "echo x >token", "mv token other", "touch keys/new"}) {
        CAPTURE(attempt);
        CHECK(inside("guarded", attempt).exitCode != 0);
    }
    CHECK(host(describeTree) == before);
}

TEST_CASE_METHOD(User, "the home directory is never the project") {
    host("echo private >~/diary");
    for (const HostPath& directory : {daemon.home(), daemon.home().parent_path()}) {
        const Outcome outcome = inside("dev", "cat " + (daemon.home() / "diary").native(), directory);
        CHECK(outcome.exitCode == 1);
        CHECK_THAT(outcome.err, has("holds the home directory"));
    }
}

TEST_CASE_METHOD(User, "git commits as the user in a repository, a worktree and a submodule") {
    useStorage("memory");
    const std::string policy = GENERATE("coding-agent", "dev", "overlaid");
    makeRepository("main");
    makeRepository("library");
    host("cd main; git worktree add -q ../tree; git -c protocol.file.allow=always submodule -q add ../library sub;"
         "git commit -qm sub; git config --global github.token private");
    for (const std::string place : {"main", "tree", "main/sub"}) {
        CAPTURE(policy, place);
        host("echo secret >" + place + "/.env");
        CHECK(inside(policy, "echo two >new; git add -A; git commit -qm second; ! git config github.token", place)
                  .exitCode == 0);
        if (policy != "coding-agent") {
            host("sandboxctl changes apply last");
        }
        CHECK(host("cd " + place + "; git fsck --no-dangling; git show --format='%an %s' --name-only") ==
              "Test User second\n\nnew\n");
    }
}

TEST_CASE_METHOD(User, "no hook or config can be planted in a writable project") {
    makeRepository("main");
    makeRepository("library");
    host("cd main; git worktree add -q ../tree; git -c protocol.file.allow=always submodule -q add ../library sub");
    daemon.policy("unguarded", "extends: coding-agent\nfilesystem: {protect: []}\n");
    for (const char* place : {"main", "tree", "main/sub"}) {
        for (const char* attempt :
             {"touch $(git rev-parse --git-path hooks)/pre-commit", "git config alias.x y",
              "h=$(git rev-parse --git-path hooks); mv $h $h.old; mv $h.old $h", "mv .git aside; mv aside .git"}) {
            CAPTURE(place, attempt);
            CHECK(inside("unguarded", attempt, place).exitCode == 0);
            CHECK(inside("coding-agent", attempt, place).exitCode != 0);
        }
    }
}

TEST_CASE_METHOD(User, "what no mount can prevent is reported when the run ends") {
    makeRepository();
    const Outcome outcome = inside("coding-agent", "git init -q nested; echo ../nested/.git >.git/commondir");
    CHECK_THAT(outcome.err, has("nested/.git: a git repository that is new"));
    CHECK_THAT(outcome.err, has("commondir.disarmed-"));
    CHECK(host("git rev-parse --git-common-dir") == ".git\n");
}

TEST_CASE_METHOD(User, "under dev git's config and hooks can change, and are applied only on request") {
    const std::string policy = GENERATE("dev", "package-install");
    makeRepository();
    REQUIRE(
        inside(policy, "git checkout -q -b topic --track main; touch .git/hooks/pre-commit .envrc plain").exitCode ==
        0);
    CHECK_THAT(host("sandboxctl changes diff last"), has("flagged"));
    const std::string present = "ls .envrc .git/hooks/pre-commit plain || :; git config branch.topic.remote || :";
    host("sandboxctl changes apply last");
    CHECK(host(present) == "plain\n");
    host("sandboxctl changes apply --include-flagged last");
    CHECK(host(present) == ".envrc\n.git/hooks/pre-commit\nplain\n.\n");
}

TEST_CASE_METHOD(User, "changes to an --overlay survive a restart, show in status, and make a patch", "[kernel]") {
    const std::string storage = GENERATE("memory", "disk");
    CAPTURE(storage);
    daemon.policy("small", "extends: minimal\nfilesystem: {storage: " + storage + "}\n");
    host("mkdir data; echo old >data/edited; echo old >data/gone;"
         "sandboxctl run -p small --overlay data -- sh -c 'echo new >edited; rm gone; touch added; chmod 4755 added'");
    daemon.restart();
    CHECK_THAT(host("sandboxctl status"), has(daemon.project() / "data"));
    CHECK_THAT(host("sandboxctl changes diff last"),
               has("added    added") && has("changed  edited") && has("deleted  gone"));
    CHECK_THAT(host("sandboxctl changes diff --patch last"), has("-old\n+new\n"));
    CHECK(host("cat data/*") == "old\nold\n");
    CHECK(host("sandboxctl changes apply last >&2; cd data; ls; cat edited; stat -c %a added") ==
          "added\nedited\nnew\n755\n");
    CHECK_THAT(host("sandboxctl status"), !has(daemon.project() / "data"));
}

TEST_CASE_METHOD(User, "a file that changed on the host meanwhile is refused, and the others are applied", "[kernel]") {
    const std::string storage = GENERATE("memory", "disk");
    CAPTURE(storage);
    useStorage(storage);
    host("echo old >both; echo old >one");
    REQUIRE(inside("overlaid", "echo inside >both; echo inside >one").exitCode == 0);
    host("echo host >both");
    CHECK(daemon.ctl({"changes", "apply", "last"}).exitCode == 1);
    CHECK(host("cat both one") == "host\ninside\n");
    CHECK(host("sandboxctl changes apply --overwrite last >&2; cat both") == "inside\n");
}

TEST_CASE_METHOD(User, "a copy serves where a mount below the project rules an overlay out", "[kernel]") {
    SKIP_UNLESS(canMount(), "this host does not let a test mount");
    const std::string storage = GENERATE("memory", "disk");
    CAPTURE(storage);
    const TempDir own;
    std::filesystem::copy_file(useStorage(storage), own / "overlaid.yaml");
    own.write("session", R"sh(mkfifo "$1/ready"
        export SANDBOXD_SOCKET="$1/socket"
        sandboxd --socket "$1/socket" --state-dir "$1/state" --ready-fd 3 3>"$1/ready" >/dev/null 2>&1 &
        trap 'kill $!; wait' EXIT
        head -c 1 "$1/ready" >/dev/null
        echo old >mounted/file
        sandboxctl run -p "$1/overlaid.yaml" -- sh -c 'echo new >>mounted/file; rm gone' 2>&1
        echo before: $(ls) $(cat mounted/file)
        sandboxctl changes apply last
        echo after: $(ls) $(cat mounted/file))sh");
    const std::string said = host("mkdir mounted; touch gone; unshare -cm --keep-caps sh -ec 'mount -t tmpfs t mounted;"
                                  "setpriv --inh-caps -all --ambient-caps -all sh -e $0/session $0' " +
                                  own.path().native());
    CHECK_THAT(said, has("was copied") && has("before: gone mounted old\n") && has("after: mounted old new\n"));
}

TEST_CASE_METHOD(User, "after random edits, apply leaves what the workload saw and discard leaves what was",
                 "[kernel]") {
    const std::string storage = GENERATE("memory", "disk");
    CAPTURE(storage);
    useStorage(storage);
    const unsigned seed = GENERATE(range(1U, std::getenv("SANDBOXD_GUEST") != nullptr ? 2U : 4U)); // it is emulated
    std::mt19937 random(seed);
    host(randomEdits(random) + "true");
    for (int round = 0; round < 6; ++round) {
        const std::string edits = randomEdits(random) + "echo " + std::to_string(round) + " >round\n";
        CAPTURE(seed, round, edits);
        const std::string before = host(describeTree);
        const std::string seen = inside("overlaid", edits + describeTree).out;
        REQUIRE(seen != before);
        REQUIRE(host(describeTree) == before);
        const bool keep = round % 3 != 0;
        host(keep ? "sandboxctl changes apply last" : "sandboxctl changes discard last");
        REQUIRE(host(describeTree) == (keep ? seen : before));
        CHECK(daemon.call("changes.list").at("pending").empty());
    }
}

TEST_CASE_METHOD(User, "a daemon that is killed in the middle of a run leaves no file of its own in the project") {
    const std::string policy = GENERATE("dev", "coding-agent");
    makeRepository();
    const std::string before = host(describeTree);
    Background client(daemon.ctlCommand({"run", "-p", policy, "--", "sh", "-c", "touch work; echo ready; sleep 1000"}));
    client.readUntil("ready");
    daemon.kill();
    CHECK(client.wait().exitCode == 125);
    CHECK(host("git --no-optional-locks status --porcelain --ignored") == (policy == "dev" ? "" : "?? work\n"));
    CHECK(host(std::string("rm -f work; ") + describeTree) == before);
}

} // namespace sandboxd::test
