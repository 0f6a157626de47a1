#include "tests/daemon/changes/overlay_run.hpp"

using namespace sandboxd;
using namespace sandboxd::test;

TEST_CASE("over random mounts, crashes, applies, undos and forks, a named workspace shows what it should") {
    FOR_STORAGE(Storage::Named);
    for (unsigned seed = 0; seed < 8; ++seed) {
        std::mt19937 random(seed);
        OverlayRun run(kind, randomEdits(random, 20));
        std::string name = "run";
        std::vector<std::string> hostBeforeApply;
        for (int round = 0; round < 6; ++round) {
            std::string seen = run.inside(randomEdits(random, 8) + printTree);
            random() % 3 == 0 ? run.restart() : void(run.save());
            const auto step = random() % 6;
            CAPTURE(seed, round, step);
            const std::string host = run.onHost(printTree);
            if (step <= 1) {
                const auto result = run.apply(name);
                REQUIRE(pathsOf(result.refused).empty());
                REQUIRE(run.onHost(printTree) == seen);
                hostBeforeApply.insert(hostBeforeApply.end(), result.done > 0 ? 1 : 0, host);
            } else if (step <= 3 && !hostBeforeApply.empty()) {
                REQUIRE(pathsOf(run.store->undo(name).refused).empty());
                REQUIRE(run.onHost(printTree) == hostBeforeApply.back());
                hostBeforeApply.pop_back();
            } else if (step == 4) {
                run.store->fork(name, name + "2");
                run.store->remove(std::exchange(name, name + "2"));
                hostBeforeApply.clear();
            } else if (step == 5) {
                run.store->discard(name);
                seen = host;
            }
            run.reopen(name);
            REQUIRE(run.inside(printTree) == seen);
        }
    }
}

TEST_CASE("changes on disk outlive a crash, and one with no changes leaves nothing") {
    FOR_STORAGE(Storage::Disk);
    OverlayRun run(kind, "echo old | tee edit gone raced");
    run.inside("echo new | tee edit added raced; rm gone");
    run.onHost("echo mine > raced");
    run.restart();
    CHECK(run.store->pending().at(0).files == 4);
    CHECK(pathsOf(run.apply().refused) == "raced");
    run.store->discard("run");
    run.begin("idle");
    run.restart();
    CHECK(std::filesystem::is_empty(run.state() / "changes"));
}

TEST_CASE("a run goes on from another's changes, which keep their id if it never starts") {
    FOR_STORAGE(Storage::Memory, Storage::Disk);
    OverlayRun run(kind, "mkdir dir; echo old | tee dir/f edit");
    const std::string seen = run.inside("rm -r dir; echo new | tee edit added >/dev/null;" + printTree);
    run.save();
    run.store->release(*run.store->resume("ru", "refused"));
    run.mount(run.store->resume("ru", "next"));
    CHECK(run.inside(printTree) == seen);
    run.inside("echo more >> edit");
    CHECK(run.save() == 4);
    CHECK(run.store->pending().size() == 1);
    CHECK(run.apply("next").remaining == 0);
    CHECK(run.onHost("ls; cat edit") == "added\nedit\nnew\nmore\n");
}

TEST_CASE("a conflict is judged against the version that was copied up, in whichever mount") {
    FOR_STORAGE(Storage::Named);
    OverlayRun run(kind, "mkdir gone anew; echo old | tee early late touched gone/f anew/f");
    run.inside("echo theirs >> early; touch touched; rm -r gone anew; mkdir anew");
    run.save();
    run.onHost("echo mine | tee -a early late touched gone/added anew/added");
    run.reopen();
    CHECK(run.inside("echo theirs >> late; cat touched; ls anew") == "old\nmine\nadded\n");
    run.save();
    CHECK(pathsOf(run.apply().refused) == (real ? "early gone gone/added" : "early gone"));
    CHECK(run.onHost("cat late touched gone/added; ls anew") == "old\nmine\ntheirs\nold\nmine\nmine\nadded\n");
}

TEST_CASE("a host's edit in place before the copy-up is no conflict, and one that replaced the file is") {
    SKIP_UNLESS(overlaysMount(), "no overlay can be mounted in a user namespace here");
    OverlayRun run({true, Storage::Named}, "echo old | tee inPlace replaced");
    SKIP_UNLESS(files::birthOf(openFile(run.host(), O_PATH).get()), "this file system keeps no birth times");
    run.inside("cat replaced; echo mine >> ../host/inPlace; sed -i s/old/mine/ ../host/replaced; sleep 0.02;"
               "echo theirs | tee -a inPlace replaced");
    run.save();
    CHECK(pathsOf(run.apply().refused) == "replaced");
    CHECK(run.onHost("cat inPlace") == "old\nmine\ntheirs\n");
}

TEST_CASE("a file that was only touched is no change, and keeps its time until the host edits it") {
    FOR_STORAGE(Storage::Named);
    OverlayRun run(kind, "echo old > f");
    run.inside("touch -d @2000000000 f");
    CHECK(run.save() == 0);
    run.reopen();
    CHECK(run.inside("stat -c %Y f") == "2000000000\n");
    run.onHost("echo mine > f");
    CHECK(run.save() == 0);
    run.reopen();
    CHECK(run.inside("cat f") == "mine\n");
}

TEST_CASE("a diff of a live workspace alters nothing in it, and an apply is refused") {
    FOR_STORAGE(Storage::Memory, Storage::Named);
    OverlayRun run(kind, "echo old | tee edit same");
    run.inside("echo new | tee edit locked; touch same; mkdir shut; touch shut/f; chmod 0 shut locked");
    const std::string describe = "find . -printf '%p %m %C@\\n' -perm 0 -prune | sort";
    const std::string before = shell(run.upper(), describe);
    awaitFileClock();
    CHECK(pathsOf(run.changes()) == "edit locked shut");
    CHECK_THAT(run.patch(), has("-old\n+new\n"));
    CHECK(run.store->pendingFiles("run") == 3);
    CHECK(shell(run.upper(), describe) == before);
    CHECK_THROWS_WITH(run.apply(), has("still running"));
}

TEST_CASE("a fork is independent, and a removed workspace leaves nothing") {
    FOR_STORAGE(Storage::Named);
    OverlayRun run(kind, "echo old > kept");
    run.inside("echo one > f");
    CHECK_THROWS_WITH(run.store->fork("run", "twin"), has("still running"));
    run.save();
    run.store->fork("run", "twin");
    CHECK_THROWS_WITH(run.store->fork("run", "twin"), has("already"));
    run.reopen("twin");
    run.inside("echo two >> f");
    CHECK(run.save() == 1);
    run.reopen();
    CHECK(run.inside("cat f") == "one\n");
    run.save();
    run.store->remove("run");
    run.store->remove("twin");
    run.store->drain();
    CHECK(std::filesystem::is_empty(run.state() / "changes"));
}

TEST_CASE("a workspace is locked for as long as its mount's descriptor is open") {
    OverlayRun run({.storage = Storage::Named}, "");
    const std::string tryLock = "flock -n changes/run/lock true";
    CHECK_FALSE(succeeds(run.state(), tryLock));
    CHECK_THROWS_WITH(run.store->reopen("run"), has("still running"));
    run.save();
    CHECK(succeeds(run.state(), tryLock));
}

TEST_CASE("a run that wrote nothing leaves nothing, even if its directory or the daemon went at its start") {
    SKIP_UNLESS(overlaysMount(), "no overlay can be mounted in a user namespace here");
    OverlayRun run({.real = true}, "");
    run.onHost("rmdir ../host; mkdir -p ../state/changes/early/overlays/0; touch ../state/changes/early/lock");
    run.save();
    run.restart();
    CHECK(std::filesystem::is_empty(run.state() / "changes"));
}
