#include "tests/daemon/changes/overlay_run.hpp"

using namespace sandboxd;
using namespace sandboxd::test;

namespace {

/// What a git patch can carry: no directories, and of a mode only the executable bit.
const std::string printGitTree = "find . ! -type d -printf '%P %y %l\\n' | sort; find . -type f -perm -100 | sort; "
                                 "find . -type f -exec cksum {} + | sort";

} // namespace

TEST_CASE("for random edits, apply and the patch give what the workload saw, and discard and undo what was") {
    ON_OVERLAY_AND_COPY;
    std::uint64_t changes = 0;
    for (unsigned seed = 0; seed < 16; ++seed) {
        CAPTURE(seed);
        std::mt19937 random(seed);
        OverlayRun run(kind, randomEdits(random, 25));
        const std::string& print = seed % 4 == 1 ? printGitTree : printTree;
        const std::string original = run.onHost(print);
        const std::string seen = run.inside(randomEdits(random, 25) + print);
        const auto saved = run.save();
        changes += saved;
        REQUIRE(run.onHost(print) == original);
        if (saved == 0) {
            REQUIRE(seen == original);
            continue;
        }
        run.restart();
        if (seed % 4 == 0) {
            run.store->discard("run");
        } else if (seed % 4 == 1) {
            run.gitApply();
            run.store->discard("run");
        } else {
            REQUIRE(pathsOf(run.apply().refused).empty());
            REQUIRE(run.onHost(print) == seen);
            const auto undone = run.store->undo("last");
            REQUIRE(pathsOf(undone.refused).empty());
            REQUIRE(undone.remaining == saved);
            REQUIRE(run.onHost(print) == original);
            REQUIRE(pathsOf(run.apply().refused).empty());
        }
        REQUIRE(run.onHost(print) == (seed % 4 == 0 ? original : seen));
        REQUIRE(run.store->pending().empty());
        run.store->drain();
        REQUIRE(std::filesystem::is_empty(run.state() / "changes"));
    }
    CHECK(changes > 60);
}

TEST_CASE("diff shows what was added, changed and deleted, with modes, and nothing that was only touched") {
    ON_OVERLAY_AND_COPY;
    OverlayRun run(kind, "mkdir old; echo 1 | tee edit mode same old/f");
    run.inside("echo 2 > edit; chmod 755 mode; touch same; rm -r old; ln -s /etc new");
    CHECK(run.save() == 5);
    const auto changes = run.changes();
    REQUIRE(pathsOf(changes) == "edit mode new old old/f");
    CHECK(changes[1].change.before.value().mode == 0644);
    CHECK(changes[1].change.after.value().mode == 0755);
    CHECK_FALSE(changes[2].change.before);
    CHECK(changes[2].change.after.value().target == "/etc");
    CHECK_FALSE(changes[4].change.after);
    CHECK_THAT(run.patch(), has("--- a/edit\n+++ b/edit\n@@ -1 +1 @@\n-1\n+2\n"));
}

TEST_CASE("apply refuses what changed on the host during or after the run, and applies the rest") {
    ON_OVERLAY_AND_COPY;
    OverlayRun run(kind, "mkdir dir sub; echo old | tee during after fine sub/removed dir/f bystander");
    run.inside("echo theirs | tee during after fine sub/removed both; rm -r dir");
    run.onHost("echo mine | tee during both dir/new bystander; rm sub/removed");
    run.save();
    run.onHost("echo mine > after");
    CHECK(run.changes().at(0).conflict);
    CHECK_THAT(run.patch(), !has("a/after"));
    const auto result = run.apply();
    CHECK(pathsOf(result.refused) ==
          (real ? "after both dir dir/new during sub/removed" : "after both dir during sub/removed"));
    CHECK(run.onHost("cat during after both dir/new bystander fine; ls sub") ==
          "mine\nmine\nmine\nmine\nmine\ntheirs\n");
    CHECK(run.store->pending().at(0).files == result.refused.size());

    CHECK(run.store->apply({.id = "run", .paths = {run.host() / "after"}, .overwrite = true}).done == 1);
    CHECK(run.onHost("cat after during") == "theirs\nmine\n");
}

TEST_CASE("apply writes through no link, even when told to overwrite") {
    ON_OVERLAY_AND_COPY;
    OverlayRun run(
        kind, "mkdir dir ../outside; echo mine > ../outside/f; ln -s ../outside was; ln ../outside/f hard; echo > f");
    run.inside("rm was; mkdir was; echo theirs | tee was/f dir/f f hard");
    run.save();
    run.onHost("rmdir dir; ln -s ../outside dir; ln -sf ../outside/f f");
    CHECK(pathsOf(run.store->apply({.id = "run", .overwrite = true}).refused) == "dir/f");
    CHECK(run.onHost("ls ../outside; cat ../outside/f was/f f hard") == "f\nmine\ntheirs\ntheirs\ntheirs\n");
}

TEST_CASE("a hostile tree is stored and applied without its special files and bits") {
    ON_OVERLAY_AND_COPY;
    OverlayRun run(kind, "mkdir ro; echo 1 > ro/f; chmod 555 ro");
    run.inside(makeDeepTree + "echo > suid; chmod 6755 suid; mkfifo fifo; truncate -s 1T sparse; echo end >> sparse; "
                              "echo 2 > ro/f; mkdir shut; echo x > shut/f; ln shut/f twin; chmod 0 shut/f shut .");
    run.save();
    run.patch();
    CHECK_THAT(asText(run.notices), has("fifo: not kept") && has("256 levels") && has("sparse: not in the patch"));
    CHECK(run.apply().remaining == 0);
    CHECK(run.onHost("stat -c %a suid shut shut/f twin ro; cat ro/f; tail -c 4 sparse; test ! -e fifo") ==
          "755\n500\n0\n0\n555\n2\nend\n");
    CHECK(statOf(openFile(run.host() / "sparse", O_PATH).get()).st_blocks < 1000);
}

TEST_CASE("what the host would execute is flagged, and stays pending until it is asked for") {
    ON_OVERLAY_AND_COPY;
    OverlayRun run(kind,
                   "git init -q --template= .; git config core.hooksPath tools/hooks; mkdir gone; echo > gone/.envrc",
                   {}, {"ci/deploy"});
    run.inside(
        "mkdir -p .git/hooks tools/hooks bare ci; rm -r gone; ln -s ci .vscode; echo '#' >> .git/config; "
        "touch .git/hooks/pre-commit .git/commondir .git/refs/heads/config tools/hooks/pre-push .ENVRC bare/HEAD "
        "ci/deploy ci/config plain");
    run.save();
    const auto result = run.apply();
    CHECK(pathsOf(result.held) ==
          ".ENVRC .git/commondir .git/config .git/hooks .git/hooks/pre-commit .vscode bare/HEAD ci/deploy "
          "gone gone/.envrc tools/hooks/pre-push");
    CHECK(result.refused.empty());
    run.onHost("test -e plain; test ! -e .git/hooks/pre-commit");
    run.restart();
    CHECK_THAT(run.patch(files::PatchStyle::Readable), has("+++ b/.git/config"));
    CHECK_THAT(run.patch(), !has(".git/"));
    CHECK(run.store->apply({.id = "run", .includeFlagged = true}).remaining == 0);
    run.onHost("test -e .git/hooks/pre-commit; test ! -e gone");
}

TEST_CASE("a worktree's git directory, as an overlay of its own, is flagged and left out of the patch") {
    const TempDir base;
    shell(base.path(), "mkdir tree; git init -q main");
    files::ChangeStore store(base.path());
    const auto workspace = store.createOnDisk("run", false);
    workspace->beginMount({{SandboxPath("/git"), base / "main/.git"}, {SandboxPath("/tree"), base / "tree"}});
    shell(workspace->layer(SandboxPath("/git"), 0755), "mkdir files/hooks; echo x > files/hooks/h");
    shell(workspace->layer(SandboxPath("/tree"), 0755), "echo x > files/f");
    store.release(*workspace);
    std::string patch;
    const auto diff =
        store.diff({.id = "run", .patch = files::PatchStyle::Exact, .onPatch = [&](auto piece) { patch += piece; }});
    CHECK(diff.patchRoot == base / "tree");
    CHECK_THAT(patch, has("+++ b/f\n") && !has("hooks"));
    CHECK(pathsOf(store.apply({.id = "run"}).held) == "hooks/h");
}

TEST_CASE("no change touches a hidden path, and a copy holds nothing of it") {
    ON_OVERLAY_AND_COPY;
    OverlayRun run(kind, "mkdir -p conf/keys; echo secret | tee .env conf/keys/k conf/other", {".env", "conf/keys"});
    if (!real) {
        CHECK(run.inside("grep -rl secret .; ls -A .env conf/keys") == "./conf/other\n.env\n\nconf/keys:\n");
    }
    run.inside("echo x > .env; rm -r conf");
    CHECK(run.save() == 1);
    CHECK(run.apply().remaining == 0);
    CHECK(run.onHost("cat .env conf/keys/k; ls conf") == "secret\nsecret\nkeys\n");
}

TEST_CASE("a patch cannot drive a terminal, and git still applies it exactly") {
    OverlayRun run({}, R"(printf 'a\r\nb\r\n' > dos; echo plain > loud)");
    const std::string seen = run.inside(
        R"sh(printf 'a\r\nc\r\n' > dos; printf '\033[2J\rx' >> loud; echo > "$(printf 'n\033\n')"; )sh" + printGitTree);
    run.save();
    CHECK_THAT(run.patch(), !has("\033") && has("+c\r\n") && has("GIT binary patch"));
    CHECK_THAT(run.patch(files::PatchStyle::Readable), !has("\033") && has("+\\x1b[2J\\x0dx"));
    run.gitApply();
    CHECK(run.onHost(printGitTree) == seen);
}

TEST_CASE("named paths are applied with the directories that they need") {
    OverlayRun run({}, "");
    run.inside("mkdir -p a/b; touch a/b/wanted a/other");
    run.save();
    CHECK_THROWS_WITH(run.store->apply({.id = "run", .paths = {run.host() / "a/slip"}}),
                      has("no change is pending at"));
    CHECK(run.store->apply({.id = "run", .paths = {run.host() / "./a/b/wanted"}}).remaining == 1);
    CHECK(run.onHost("find a") == "a\na/b\na/b/wanted\n");
}

TEST_CASE("discarding a path also discards what cannot do without it, and nothing else") {
    ON_OVERLAY_AND_COPY;
    OverlayRun run(kind, "mkdir old; echo 1 > old/a; echo 22 > old/b; echo 333 > from");
    run.inside("rm -r old; mv from to; mkdir new; echo 4444 | tee new/f other");
    run.save();
    const auto result = run.store->discard("run", {run.host() / "old/a", run.host() / "to", run.host() / "new"});
    CHECK(result.done == 6);
    CHECK(pathsOf(run.changes()) == "old/b other");
    run.restart();
    CHECK(run.apply().remaining == 0);
    CHECK(run.onHost("find . -type f | sort") == "./from\n./old/a\n./other\n");
}

TEST_CASE("a rename is found by its contents, and applied whole or not at all") {
    ON_OVERLAY_AND_COPY;
    OverlayRun run(kind, "mkdir dir; for f in plain flagged taken edited dir/f; do echo $f > $f; done; ln -s x link");
    run.inside("mv plain plain2; mv flagged .envrc; mv taken taken2; mv edited edited2; mv dir dir2; mv link link2");
    run.onHost("touch bystander");
    run.save();
    run.onHost("echo mine > taken2; echo mine >> edited");
    std::string renames;
    for (const auto& one : run.changes()) {
        renames += one.renamedFrom ? *one.renamedFrom + ">" + one.change.path + " " : "";
    }
    CHECK(renames == "flagged>.envrc dir/f>dir2/f edited>edited2 link>link2 plain>plain2 taken>taken2 ");
    CHECK_THAT(run.patch(), has("rename from plain\nrename to plain2\n"));
    CHECK(run.store->apply({.id = "run", .paths = {run.host() / "plain"}}).done == 2);
    const auto result = run.apply();
    CHECK(pathsOf(result.held) == ".envrc flagged");
    CHECK(pathsOf(result.refused) == "edited edited2 taken taken2");
    CHECK(run.onHost("echo $(ls -A)") == "bystander dir2 edited flagged link2 plain2 taken taken2\n");
}

TEST_CASE("a file that was moved aside is not replaced unless its new name is applied too") {
    ON_OVERLAY_AND_COPY;
    OverlayRun run(kind, "echo precious > notes");
    run.inside("mv notes .envrc; echo other > notes");
    run.save();
    CHECK(pathsOf(run.apply().held) == ".envrc notes");
    CHECK(run.onHost("cat notes") == "precious\n");
}

TEST_CASE("a rename that either side also edited is still one unit") {
    SKIP_UNLESS(overlaysMount(), "no overlay can be mounted in a user namespace here");
    OverlayRun run({.real = true}, "echo precious > notes");
    run.inside("mv notes .envrc; echo more >> .envrc");
    run.save();
    CHECK(pathsOf(run.apply().held) == ".envrc notes");
}

TEST_CASE("all that lies in a directory which the host swapped is in conflict") {
    ON_OVERLAY_AND_COPY;
    const bool during = GENERATE(true, false);
    CAPTURE(during);
    OverlayRun run(kind, "mkdir -p src/in v2/in; echo old | tee src/in/edit src/in/gone fine; echo precious | tee "
                         "v2/in/edit v2/in/gone");
    run.inside("echo theirs | tee src/in/edit src/in/new fine; rm src/in/gone");
    const std::string swap = "mv src src.old; mv v2 src; touch src/later";
    run.onHost(during ? swap : "");
    run.save();
    run.onHost(during ? "" : swap);
    CHECK(pathsOf(run.apply().refused) == "src/in/edit src/in/gone src/in/new");
    CHECK(run.onHost("cat src/in/* fine") == "precious\nprecious\ntheirs\n");
}

TEST_CASE("a file that the host deleted during the run is in conflict, however the workload wrote it") {
    ON_OVERLAY_AND_COPY;
    OverlayRun run(kind, "echo old > f");
    run.inside("echo theirs > g; mv g f; echo theirs > new");
    run.onHost("rm f");
    run.save();
    CHECK(pathsOf(run.apply().refused) == "f");
}

TEST_CASE("a run is named by a unique start of its id, and last never means an older run") {
    OverlayRun run({}, "");
    CHECK(run.save() == 0);
    CHECK_THROWS_WITH(run.store->requireNewest("run"), has("no run has pending changes"));
    for (const char* id : {"abc1", "abd2"}) {
        run.begin(id);
        run.inside("touch f");
        run.save();
    }
    CHECK(run.store->diff({.id = "abc"}).id == "abc1");
    CHECK_THROWS_WITH(run.store->diff({.id = "ab"}), has("could be abc1 or abd2"));
    CHECK_THROWS_WITH(run.store->discard(".."), has("no changes are pending"));
    CHECK_THROWS_WITH(run.store->discard(""), has("no changes are pending"));
    CHECK_NOTHROW(run.store->requireNewest("abd2"));
    CHECK_THROWS_WITH(run.store->requireNewest("run"), has("the newest that has some is abd2"));

    run.store->release(*run.store->createOnDisk("abc", true));
    CHECK(run.store->resolve("abc").named);
    run.begin("live");
    CHECK_THROWS_WITH(run.store->discard("live"), has("still running"));
}

TEST_CASE("stored changes that are damaged or of another version are never applied, and can be discarded") {
    OverlayRun run({.storage = GENERATE(Storage::Memory, Storage::Disk)}, "");
    run.inside("echo data > f");
    run.save();
    const std::string file = "changes/run/overlays/0/files/f";
    SECTION("contents") {
        shell(run.state(), GENERATE("truncate -s 0 ", "rm ", "head -c 5 /dev/zero >", "echo more >>") + file);
        CHECK_THAT(run.apply().refused.at(0).conflict.value(), has("damaged"));
    }
    SECTION("index") {
        shell(run.state(), R"(sed -i 's/\[0,"f"/[0,"g"/' changes/run/index)");
        CHECK_THROWS_WITH(run.apply(), has("do not match their digest"));
    }
    SECTION("contents and index") {
        shell(run.state(), "rm changes/run/index; echo other >" + file);
        CHECK_THROWS_WITH(run.store->apply({.id = "run", .recordedDigest = run.released.digest}), has("its record"));
    }
    SECTION("version") {
        shell(run.state(), R"(sed -i 's/"version":1/"version":9/' changes/run/workspace)");
        run.restart();
        CHECK_THROWS_WITH(run.apply(), has("another version"));
    }
    CHECK(std::filesystem::is_empty(run.host()));
    run.store->discard("run");
    run.store->drain();
    CHECK(std::filesystem::is_empty(run.state() / "changes"));
}

TEST_CASE("a damaged index is made again from the files, with the same digest") {
    OverlayRun run({}, "echo old > gone");
    run.inside("echo data > f; rm gone");
    run.save();
    shell(run.state(), "truncate -s -9 changes/run/index");
    CHECK(run.store->apply({.id = "run", .recordedDigest = run.released.digest}).done == 2);
}

TEST_CASE("past their bound no run gets an overlay, and pending changes stay") {
    OverlayRun run({}, "");
    run.inside("seq 1000 > f");
    run.save();
    CHECK_NOTHROW(run.store->requireRoom());
    run.restart(GENERATE(files::StoreAmounts{1, 1 << 20, 1, 1}, files::StoreAmounts{9, 1000, 1, 1}));
    CHECK_THROWS_WITH(run.store->requireRoom(), has("limit") && has("discard"));
    CHECK(run.apply().done == 1);
    CHECK_NOTHROW(run.store->requireRoom());
}
