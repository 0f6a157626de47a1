#include "tests/e2e/changes/reviewer.hpp"
#include "tests/support/rpc_client.hpp"
#include "tests/support/shell.hpp"

using namespace sandboxd;
using namespace sandboxd::test;

namespace {

/// Slow to apply, since each name is read and hashed, and yet small on the disk.
const std::string manyLargeFiles = "seq 1000000 >large; for n in $(seq 150); do ln large large$n; done";

} // namespace

TEST_CASE_METHOD(Reviewer, "a directory that the host swapped during the run is not overwritten") {
    useStorage(GENERATE("memory", "disk"));
    host("mkdir v2; echo precious >v2/a.txt");
    meanwhile("echo edited >src/a.txt", [&] { host("mv src src.old; mv v2 src"); });
    CHECK(daemon.ctl({"changes", "apply", "last"}).exitCode == 1);
    CHECK(host("cat src/a.txt src.old/a.txt") == "precious\none\n");
}

TEST_CASE_METHOD(Reviewer, "a rename whose new name is held back keeps the old one") {
    useStorage(GENERATE("memory", "disk"));
    host("echo precious >envrc.txt");
    REQUIRE(inside("overlaid", "mv envrc.txt .envrc").exitCode == 0);
    host("sandboxctl changes apply last; sandboxctl changes discard last");
    CHECK(host("cat envrc.txt; test ! -e .envrc") == "precious\n");
}

TEST_CASE_METHOD(Reviewer, "what a run under dev wrote and committed outlives a daemon that is killed") {
    Background live(daemon.ctlCommand({"run", "-p", "dev", "--", "sh", "-ec",
                                       "echo precious >work; git add -A; git commit -qm work; echo ready; cat"}));
    live.readUntil("ready\n");
    daemon.kill();
    daemon.start();
    CHECK(pending().at(0).at("files") == 2); // the commit counts as one
    host("sandboxctl changes apply last");
    CHECK(host("cat work; git log -1 --format=%s; git status --porcelain") == "precious\nwork\n");
}

TEST_CASE_METHOD(Reviewer, "undo puts the host's files back, and status counts what is kept") {
    useStorage(GENERATE("memory", "disk"));
    REQUIRE(inside("overlaid", "echo two >src/a.txt; echo new >b.txt").exitCode == 0);
    const auto usage = [&] { return daemon.call("daemon.status").at("changesUsage"); };
    CHECK(usage().at("pendingBytes") == 8);
    host("sandboxctl changes apply last");
    CHECK(usage().at("undoApplies") == 1);
    CHECK(host("sandboxctl changes undo last >&2; cat src/a.txt; test ! -e b.txt") == "one\n");
    CHECK(usage().at("undoApplies") == 0);
    CHECK(pending().at(0).at("files") == 2);
}

TEST_CASE_METHOD(Reviewer, "a named sandbox's commits are applied, undone after it went on, and applied again") {
    const std::string log = "git log --format=%s; git status --porcelain";
    host("sandboxctl create work -p overlaid; sandboxctl exec work -- sh -c 'echo 2 >b; git add b; git commit -qm b';"
         "sandboxctl changes apply work");
    REQUIRE(host(log) == "b\nsource\nfirst\n");
    const bool commitsAgain = GENERATE(false, true);
    host(std::string("sandboxctl exec work -- sh -c '") +
         (commitsAgain ? "echo 3 >c; git add c; git commit -qm c" : "git status") + "'");
    host("sandboxctl changes undo work");
    CHECK(host(log) == "source\nfirst\n");
    const std::string whole = std::string(commitsAgain ? "c\n" : "") + "b\nsource\nfirst\n";
    CHECK(host("sandboxctl exec work -- sh -c '" + log + "'") == whole);
    host("sandboxctl changes apply work; git fsck --strict");
    CHECK(host(log) == whole);
    CHECK(pending().empty());
}

TEST_CASE_METHOD(Reviewer, "last is the run that started last, even while it runs") {
    REQUIRE(inside("overlaid", "touch earlier").exitCode == 0);
    meanwhile("touch later", [&] {
        const Outcome outcome = daemon.ctl({"changes", "discard", "last"});
        CHECK(outcome.exitCode != 0);
        CHECK_THAT(outcome.err, has("still running"));
        CHECK_THAT(host("sandboxctl changes diff last"), has("later") && !has("earlier"));
    });
    CHECK(pending().size() == 2);
}

TEST_CASE_METHOD(Reviewer, "discard --all takes every run's changes, and leaves a named sandbox's") {
    host("for n in 1 2; do sandboxctl run -p overlaid -- touch $n; done;"
         "sandboxctl create work -p overlaid; sandboxctl exec work -- touch 3");
    const Json result = daemon.call("changes.discard", {{"all", true}});
    CHECK(result.at("runs") == 2);
    CHECK_THAT(result.at("notices").dump(), has("work keeps its changes"));
    CHECK(pending().size() == 1);
    CHECK(host("sandboxctl changes discard work >&2; sandboxctl exec work -- ls") == "file\nsrc\n");
}

TEST_CASE_METHOD(Reviewer, "the record names the changes by the digest that diff shows and apply checks") {
    REQUIRE(inside("overlaid", "echo theirs >new").exitCode == 0);
    const Json record = parseJson(host("sandboxctl evidence show last --json"));
    CHECK(record.at("changes").at("sha256") == daemon.call("changes.diff", {{"id", "last"}}).at("digest"));
    const HostPath folder = daemon.stateDirectory() / "changes" / record.at("runId").get<std::string>();
    host("cd " + folder.native() + "; rm index; echo forged >overlays/0/files/new");
    CHECK_THAT(daemon.ctl({"changes", "apply", "last"}).err, has("not those that its record names"));
    host("test ! -e new");
}

TEST_CASE_METHOD(Reviewer,
                 "a call that waits shows progress, delays no other, and ends with its client or the daemon") {
    host("sandboxctl create work -p overlaid; sandboxctl exec work -- touch kept unwanted; sandboxctl stop work");
    REQUIRE(inside("overlaid", "touch other").exitCode == 0);
    // Discarding a path waits for the workspace's lock.
    const HostPath lock = daemon.stateDirectory() / "changes/work/lock";
    Background holder(shellCommand("exec 9<" + lock.native() + "; flock 9; echo held; exec cat"));
    holder.readUntil("held");
    std::optional<RpcClient> client(daemon.socket());
    client->request(1, "changes.discard",
                    {{"id", "work"}, {"paths", {(daemon.project() / "unwanted").native()}}, {"progress", true}});
    REQUIRE(client->receive().at("method") == "changes.progress");
    CHECK(host("sandboxctl changes apply last >&2; ls other") == "other\n");
    SECTION("client") {
        client.reset();
        CHECK_THAT(host("sandboxctl changes diff work"), has("kept"));
    }
    SECTION("daemon") {
        CHECK(daemon.stop() == 0);
    }
}

TEST_CASE_METHOD(Reviewer, "an apply whose client goes while it copies leaves the host whole") {
    REQUIRE(inside("overlaid", manyLargeFiles).exitCode == 0);
    {
        RpcClient client(daemon.socket());
        client.request(1, "changes.apply", {{"id", "last"}});
        REQUIRE(eventually([&] { return host("ls -A | wc -l") != "3\n"; }));
    }
    daemon.ctl({"changes", "discard", "last"}); // it waits for the apply
    CHECK_THAT(host("ls -A"), !has(".sandboxd") && (!has("large") || has("large150\n")));
}

TEST_CASE_METHOD(Reviewer, "a full disk is called one, loses nothing, and does not keep changes from being discarded") {
    SKIP_UNLESS(canMount(), "this host does not let a test mount");
    const bool stateIsFull = GENERATE(false, true);
    CAPTURE(stateIsFull);
    const TempDir own;
    own.write("session", R"sh(cd "$1/project"; mkfifo ../ready
        export SANDBOXD_SOCKET="$1/socket"
        sandboxd --socket "$1/socket" --state-dir "$1/state" --ready-fd 3 3>../ready >/dev/null 2>&1 &
        trap 'kill $!; wait' EXIT
        head -c 1 ../ready >/dev/null
        echo old >file
        for run in spare wanted; do sandboxctl run -q -p "$1/overlaid.yaml" -- sh -c 'echo new >file; seq 9999 >large'; done
        fill() { cat /dev/zero >"$1" 2>/dev/null || :; }
        fill "$1/$2/filler"
        sandboxctl changes apply last 2>&1 || echo refused: $(ls -A | grep -v filler) $(cat file)
        rm "$1/$2/filler"
        sandboxctl changes apply last >&2
        echo applied: $(ls -A) $(cat file)
        fill "$1/$2/filler"
        sandboxctl changes discard --all >&2
        echo left: $(ls "$1/state/changes").)sh");
    std::filesystem::copy_file(useStorage("memory"), own / "overlaid.yaml");
    const std::string said = host("unshare -cm --keep-caps sh -ec 'for name in project state; do mkdir $0/$name;"
                                  "mount -t tmpfs -o size=8m,mode=700 t $0/$name; done;"
                                  "setpriv --inh-caps -all --ambient-caps -all sh -e $0/session $0 $1' " +
                                  own.path().native() + (stateIsFull ? " state" : " project"));
    CHECK_THAT(said, has("the disk is full") && has("refused: file old\n") && has("applied: file large new\n") &&
                         has("left: .\n"));
}
