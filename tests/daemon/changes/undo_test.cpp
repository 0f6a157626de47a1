#include "tests/daemon/changes/overlay_run.hpp"

#include <csignal>
#include <set>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

using namespace sandboxd;
using namespace sandboxd::test;

namespace {

/// Runs `job` on a store in a child, which gets SIGKILL when it first writes a file of more than a megabyte.
void killAtLargeFile(OverlayRun& run, const std::function<void(files::ChangeStore&)>& job) {
    run.store.reset();
    const pid_t child = checked(::fork(), "fork");
    if (child == 0) {
        const rlimit limit{1 << 20, 1 << 20};
        ::setrlimit(RLIMIT_FSIZE, &limit);
        std::signal(SIGXFSZ, [](int) { std::raise(SIGKILL); });
        try {
            files::ChangeStore store(run.state());
            job(store);
        } catch (...) {
            ::_exit(1);
        }
        ::_exit(0);
    }
    int status = 0;
    ::waitpid(child, &status, 0);
    REQUIRE(status == SIGKILL);
}

/// Runs `job` on a store in a child, and kills that before its `step`th call that changes a directory. False if it
/// ended first.
bool killAtStep(OverlayRun& run, int step, const std::function<void(files::ChangeStore&)>& job) {
    const std::set<std::uint64_t> edits{SYS_renameat, SYS_renameat2, SYS_linkat, SYS_unlinkat, SYS_mkdirat, SYS_fsync};
    run.store.reset();
    const pid_t child = checked(::fork(), "fork");
    if (child == 0) {
        try {
            files::ChangeStore store(run.state());
            checked(::ptrace(PTRACE_TRACEME, 0, 0, 0), "be traced");
            std::raise(SIGSTOP);
            job(store);
            ::_exit(0);
        } catch (...) {
            ::_exit(1);
        }
    }
    int status = 0;
    ::waitpid(child, &status, 0);
    ::ptrace(PTRACE_SETOPTIONS, child, 0, PTRACE_O_TRACESYSGOOD);
    while (WIFSTOPPED(status)) {
        __ptrace_syscall_info call{};
        ::ptrace(PTRACE_GET_SYSCALL_INFO, child, sizeof call, &call);
        if (call.op == PTRACE_SYSCALL_INFO_ENTRY && edits.contains(call.entry.nr) && step-- == 0) {
            ::kill(child, SIGKILL);
        }
        ::ptrace(PTRACE_SYSCALL, child, 0, 0);
        ::waitpid(child, &status, 0);
    }
    REQUIRE((status == 0 || status == SIGKILL));
    run.restart();
    return status == SIGKILL;
}

} // namespace

TEST_CASE("undo refuses what was edited since, and a later undo tries that again") {
    OverlayRun run({}, "echo old | tee a b");
    run.inside("echo new | tee a b; mkdir dir; echo > dir/f");
    run.save();
    CHECK_THROWS_WITH(run.store->undo("last"), has("no apply to undo"));
    run.apply();
    run.onHost("echo mine > b; touch dir/mine");
    run.restart();
    const auto result = run.store->undo("ru");
    CHECK(pathsOf(result.refused) == "b dir");
    CHECK(pathsOf(run.changes()) == "a dir/f");
    CHECK(run.onHost("cat a b; ls dir") == "old\nmine\nmine\n");
    run.onHost("echo new > b; rm dir/mine");
    CHECK(run.store->undo("run").remaining == 4);
    CHECK(run.onHost("cat *") == "old\nold\n");
    CHECK(run.store->usage().undoApplies == 0);
}

TEST_CASE("undo brings back what was overwritten, and the conflict with it") {
    OverlayRun run({}, "echo old > f");
    run.inside("echo theirs > f");
    run.save();
    run.onHost("echo mine > f");
    run.store->apply({.id = "run", .overwrite = true});
    run.store->undo("last");
    CHECK(run.onHost("cat f") == "mine\n");
    CHECK(pathsOf(run.apply().refused) == "f");
}

TEST_CASE("undo of a run takes all its applies, and last only the newest") {
    OverlayRun run({}, "");
    run.inside("touch a b c");
    run.save();
    for (const char* name : {"a", "b", "c"}) {
        run.store->apply({.id = "run", .paths = {run.host() / name}});
    }
    CHECK(run.store->undo("last").done == 1);
    CHECK(run.onHost("ls") == "a\nb\n");
    CHECK(run.store->undo("run").remaining == 3);
    CHECK(run.onHost("ls").empty());
}

TEST_CASE("what was applied comes back after the rest was discarded, or its sandbox removed") {
    FOR_STORAGE(Storage::Disk, Storage::Named);
    OverlayRun run(kind, "echo old | tee f gone");
    run.inside("echo new > f; rm gone; echo other > unwanted");
    run.save();
    run.store->apply({.id = "run", .paths = {run.host() / "f", run.host() / "gone"}});
    kind.storage == Storage::Named ? run.store->remove("run") : void(run.store->discard("run"));
    const std::string id = run.store->undo("run").id;
    CHECK(run.onHost("cat f gone") == "old\nold\n");
    CHECK(pathsOf(run.changes(id)) == "f gone");
    CHECK(run.store->apply({.id = id, .recordedDigest = run.released.digest}).remaining == 0);
    CHECK(run.onHost("ls; cat f") == "f\nnew\n");
}

TEST_CASE("past its bounds the oldest applies can no longer be undone, but the newest always can") {
    OverlayRun run({}, "");
    run.inside("seq 1000 | tee a b c");
    run.save();
    const auto [applies, bytes, kept] = GENERATE(std::tuple(2U, 1U << 20, 2U), std::tuple(9U, 1U, 1U));
    run.restart({9, 1 << 20, applies, bytes});
    for (const char* name : {"a", "b", "c"}) {
        run.store->apply({.id = "run", .paths = {run.host() / name}});
    }
    CHECK(run.store->usage().undoApplies == kept);
    CHECK(run.store->undo("run").remaining == kept);
    CHECK(run.onHost("ls") == (kept == 2 ? "a\n" : "a\nb\n"));
}

TEST_CASE("an apply that is killed while it copies has changed nothing, and its drafts go at the next start") {
    OverlayRun run({}, "mkdir x; echo old | tee a gone x/f y");
    const std::string original = run.onHost(printTree);
    const std::string seen = run.inside(
        "echo new > a; rm -r gone x y; echo > x; mkdir y; ln -s a b; mkdir c; seq 500000 > c/large; " + printTree);
    run.save();
    killAtLargeFile(run, [](files::ChangeStore& store) { store.apply({.id = "run"}); });
    CHECK_THAT(run.onHost("cat a; ls -A"), has("old\n.sandboxd-"));
    run.restart();
    CHECK(run.onHost(printTree) == original);
    CHECK(run.store->usage().undoApplies == 0);
    CHECK(run.apply().remaining == 0);
    CHECK(run.onHost(printTree) == seen);
}

TEST_CASE("changes in memory whose storing is killed leave nothing behind") {
    OverlayRun run({}, "");
    run.save();
    shell(run.state(), "mkdir ../upper; seq 500000 > ../upper/large");
    killAtLargeFile(run, [&](files::ChangeStore& store) {
        const auto workspace = store.createInMemory("killed");
        workspace->beginMount({{SandboxPath("/project"), run.host()}});
        workspace->adopt(SandboxPath("/project"), openFile(run.state() / "../upper", O_PATH));
        store.release(*workspace);
    });
    CHECK_THAT(shell(run.state(), "ls changes"), has("killed.partial\n"));
    run.restart();
    CHECK(std::filesystem::is_empty(run.state() / "changes"));
}

TEST_CASE("an apply that is cancelled applies all or nothing, and leaves no conflict of its own making") {
    const std::string step = GENERATE("comparing", "copying", "syncing");
    CAPTURE(step);
    OverlayRun run({}, "for n in $(seq 300); do echo old > $n; done");
    const std::string original = run.onHost(printTree);
    const std::string seen = run.inside("for n in $(seq 600); do echo new > $n; done;" + printTree);
    run.save();
    std::stop_source stop;
    files::Progress progress(stop.get_token());
    const std::jthread canceller([&](const std::stop_token& over) {
        while (progress.step() != step && !over.stop_requested()) {
            std::this_thread::yield();
        }
        stop.request_stop();
    });
    try {
        run.store->apply({.id = "run"}, progress);
    } catch (const files::Cancelled&) {
        CHECK(run.onHost(printTree) == original);
        CHECK(pathsOf(run.apply().refused).empty());
    }
    CHECK(run.onHost(printTree) == seen);
}

TEST_CASE("an apply or an undo that is killed at any step can be finished, and taken back") {
    const bool undoing = GENERATE(false, true);
    for (int step = 0, killed = 1; killed != 0; ++step) {
        CAPTURE(undoing, step);
        OverlayRun run({}, "mkdir x; echo 1 > a; echo 22 > from; echo 333 > x/f; echo 4444 > y");
        const std::string original = run.onHost(printTree);
        const std::string seen =
            run.inside("echo new > a; mv from to; rm -r x y; echo > x; mkdir y; echo 5 > y/f;" + printTree);
        run.save();
        if (undoing) {
            run.apply();
        }
        killed = killAtStep(
            run, step, [&](files::ChangeStore& store) { undoing ? store.undo("run") : store.apply({.id = "run"}); });
        REQUIRE(run.onHost("cat from to 2>&- | head -1; find . -name '.sandboxd-*'") == "22\n");
        if (!undoing && step % 2 == 0 && !run.store->pending().empty()) {
            REQUIRE(pathsOf(run.apply().refused).empty());
            REQUIRE(run.onHost(printTree) == seen);
        }
        if (run.store->usage().undoApplies > 0) {
            REQUIRE(pathsOf(run.store->undo("run").refused).empty());
        }
        REQUIRE(run.onHost(printTree) == original);
        REQUIRE(run.apply().remaining == 0);
        REQUIRE(run.onHost(printTree) == seen);
        REQUIRE((killed != 0 || step > 15));
    }
}
