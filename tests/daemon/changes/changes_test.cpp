#include "common/text/text.hpp"
#include "daemon/changes/change_store.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/files.hpp"
#include "tests/support/shell.hpp"

#include <csignal>
#include <fcntl.h>
#include <random>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

using namespace sandboxd;
using namespace sandboxd::test;

namespace {

const std::string printTree =
    "find . -mindepth 1 -printf '%P %y %m %l\\n' | sort; find . -type f -exec cksum {} + | sort";
/// What a git patch can carry: no directories, and of a mode only the executable bit.
const std::string printGitTree = "find . ! -type d -printf '%P %y %l\\n' | sort; find . -type f -perm -100 | sort; "
                                 "find . -type f -exec cksum {} + | sort";
const std::string mountOverlay =
    "mount -t overlay none -o userxattr,lowerdir=host,upperdir=upper,workdir=work merged\n";

bool overlaysMount() {
    static const bool works = succeeds(
        TempDir().path(), "mkdir host upper work merged; " + mountOverlay + "touch merged/f", {"unshare", "-Urm"});
    return works;
}

/// A host directory, and one run on a real overlay of it or on a copy.
class OverlayRun {
public:
    OverlayRun(bool real, const std::string& setUp, std::vector<std::string> hidden = {}) : real_(real) {
        shell(base_.path(), "mkdir host upper work merged state; cd host; " + setUp);
        upper_ = openFile(base_ / "upper", O_PATH);
        outcome = {.host = host(), .directory = upper_.get(), .hidden = std::move(hidden)};
        started_ = std::chrono::system_clock::now();
        if (!real) {
            outcome.baseline = files::copyForOverlay(host(), upper_.get(), outcome.hidden);
        }
        awaitFileClock();
        restart();
    }

    [[nodiscard]] HostPath host() const { return base_ / "host"; }
    [[nodiscard]] HostPath state() const { return base_ / "state"; }
    std::string onHost(const std::string& script) const { return shell(host(), script); }
    std::string inside(const std::string& script) const {
        return real_ ? shell(base_.path(), mountOverlay + "cd merged\n" + script, {"unshare", "-Urm"})
                     : shell(base_ / "upper", script);
    }
    std::uint64_t save(const std::string& id = "run") { return store->save(id, started_, {outcome}); }
    void restart() { store.emplace(state()); }
    rpc::ChangesApplied apply() { return store->apply({.id = "run"}); }
    std::string patch(rpc::PatchForm form = rpc::PatchForm::Exact) {
        return store->diff({.id = "run", .patch = form}).patch.value_or("");
    }
    void gitApply() {
        base_.write("patch", patch());
        // Git knows no empty directories, and cannot put a file in place of one that holds some.
        onHost("find . -mindepth 1 -type d -empty -delete; git apply --whitespace=nowarn --allow-empty ../patch");
    }

    files::OverlayOutcome outcome;
    std::optional<files::ChangeStore> store;

private:
    bool real_;
    TempDir base_;
    Fd upper_;
    std::chrono::system_clock::time_point started_;
};

#define ON_OVERLAY_AND_COPY                                                                                            \
    const bool real = GENERATE(true, false);                                                                           \
    CAPTURE(real);                                                                                                     \
    SKIP_UNLESS(!real || overlaysMount(), "no overlay can be mounted in a user namespace here")

std::string pathsOf(const std::vector<rpc::ChangedPath>& changes) {
    std::string text;
    for (const auto& change : changes) {
        text += (text.empty() ? "" : " ") + change.path;
    }
    return text;
}

/// Few names, so that edits meet. Many edits fail, which does no harm. Links lead nowhere outside.
std::string randomEdits(std::mt19937& random, int count) {
    const auto pick = [&](const std::vector<std::string>& choices) { return choices[random() % choices.size()]; };
    const auto path = [&] {
        std::string text = ".";
        for (auto depth = 1 + (random() % 3); depth > 0; --depth) {
            text += "/" + pick({"a", "a", "b", "b c", "\xff\"\t"});
        }
        return "'" + text + "'";
    };
    const std::vector<std::string> edits{"mkdir -p {0}",
                                         "mkdir -p \"$(dirname {0})\"; seq {2} > {0}",
                                         "mkdir -p \"$(dirname {0})\"; seq {2} > {0}",
                                         "printf {2} >> {0}",
                                         "printf '\\0\\033{2}' > {0}",
                                         "true > {0}",
                                         "sed -i 2d {0}",
                                         "rm -rf {0}",
                                         "rm -rf {0}; mkdir {0}",
                                         "rm -rf {0}; echo {2} > {0}",
                                         "rm -rf {0}; ln -s {1} {0}",
                                         "mv -f {0} {1}",
                                         "ln {0} {1}",
                                         "chmod {3} {0}",
                                         "touch {0}",
                                         "truncate -s {2}K {0}"};
    std::string script = "(set +e\n";
    while (count-- > 0) {
        const auto words = std::to_array(
            {pick(edits), path(), path(), std::to_string(random() % 30), pick({"700", "755", "750", "777"})});
        script += fmt::format(fmt::runtime(words[0]), words[1], words[2], words[3], words[4]) + "\n";
    }
    return script + "true) 2>/dev/null\n";
}

/// Runs `job` in a child that gets SIGKILL when it first writes a file of more than a megabyte.
void killAtLargeFile(const std::function<void()>& job) {
    const pid_t child = checked(::fork(), "fork");
    if (child == 0) {
        const rlimit limit{1 << 20, 1 << 20};
        ::setrlimit(RLIMIT_FSIZE, &limit);
        std::signal(SIGXFSZ, [](int) { std::raise(SIGKILL); });
        try {
            job();
        } catch (...) {
            ::_exit(1);
        }
        ::_exit(0);
    }
    int status = 0;
    ::waitpid(child, &status, 0);
    REQUIRE(status == SIGKILL);
}

} // namespace

TEST_CASE("for random edits, apply and the patch give what the workload saw, and discard leaves the host as it was") {
    ON_OVERLAY_AND_COPY;
    std::uint64_t changes = 0;
    for (unsigned seed = 0; seed < 24; ++seed) {
        CAPTURE(seed);
        std::mt19937 random(seed);
        OverlayRun run(real, randomEdits(random, 25));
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
        }
        REQUIRE(run.onHost(print) == (seed % 4 == 0 ? original : seen));
        REQUIRE(run.store->pending().empty());
        REQUIRE(std::filesystem::is_empty(run.state() / "changes"));
    }
    CHECK(changes > 100);
}

TEST_CASE("diff shows what was added, changed and deleted, with modes, and nothing that was only touched") {
    ON_OVERLAY_AND_COPY;
    OverlayRun run(real, "mkdir old; echo 1 | tee edit mode same old/f");
    run.inside("echo 2 > edit; chmod 755 mode; touch same; rm -r old; ln -s /etc new");
    CHECK(run.save() == 5);
    const auto changes = run.store->diff({.id = "run"}).changes;
    REQUIRE(pathsOf(changes) == "edit mode new old old/f");
    CHECK(changes[0].change == rpc::ChangeKind::Changed);
    CHECK(changes[1].before.value().mode + changes[1].after.value().mode == "644755");
    CHECK(changes[2].change == rpc::ChangeKind::Added);
    CHECK(changes[2].after.value().target == "/etc");
    CHECK(changes[4].change == rpc::ChangeKind::Deleted);
    CHECK_THAT(run.patch(), has("--- a/edit\n+++ b/edit\n@@ -1 +1 @@\n-1\n+2\n"));
}

TEST_CASE("apply refuses what changed on the host during or after the run, and applies the rest") {
    ON_OVERLAY_AND_COPY;
    OverlayRun run(real, "mkdir dir sub; echo old | tee during after fine sub/removed dir/f bystander");
    run.inside("echo theirs | tee during after fine sub/removed both; rm -r dir");
    run.onHost("echo mine | tee during both dir/new bystander; rm sub/removed");
    run.save();
    run.onHost("echo mine > after");
    CHECK(run.store->diff({.id = "run"}).changes.at(0).conflict);
    CHECK_THAT(run.patch(), !has("a/after"));
    const auto result = run.apply();
    CHECK(pathsOf(result.refused) ==
          (real ? "after both dir dir/new during sub/removed" : "after both dir during sub/removed"));
    CHECK(run.onHost("cat during after both dir/new bystander fine; ls sub") ==
          "mine\nmine\nmine\nmine\nmine\ntheirs\n");
    CHECK(run.store->pending().at(0).files == result.refused.size());

    CHECK(run.store->apply({.id = "run", .paths = {run.host() / "after"}, .overwrite = true}).applied == 1);
    CHECK(run.onHost("cat after during") == "theirs\nmine\n");
}

TEST_CASE("apply writes through no link, even when told to overwrite") {
    ON_OVERLAY_AND_COPY;
    OverlayRun run(
        real, "mkdir dir ../outside; echo mine > ../outside/f; ln -s ../outside was; ln ../outside/f hard; echo > f");
    run.inside("rm was; mkdir was; echo theirs | tee was/f dir/f f hard");
    run.save();
    run.onHost("rmdir dir; ln -s ../outside dir; ln -sf ../outside/f f");
    CHECK(pathsOf(run.store->apply({.id = "run", .overwrite = true}).refused) == "dir/f");
    CHECK(run.onHost("ls ../outside; cat ../outside/f was/f f hard") == "f\nmine\ntheirs\ntheirs\ntheirs\n");
}

TEST_CASE("a hostile tree is stored and applied without its special files and bits") {
    ON_OVERLAY_AND_COPY;
    OverlayRun run(real, "mkdir ro; echo 1 > ro/f; chmod 555 ro");
    run.inside(makeDeepTree + "echo > suid; chmod 6755 suid; mkfifo fifo; truncate -s 1T sparse; echo end >> sparse; "
                              "echo 2 > ro/f; mkdir shut; echo x > shut/f; ln shut/f twin; chmod 0 shut/f shut .");
    run.save();
    const auto diff = run.store->diff({.id = "run", .patch = rpc::PatchForm::Exact});
    CHECK_THAT(asText(diff.notices), has("fifo: not kept") && has("256 levels") && has("sparse: not in the patch"));
    CHECK(run.apply().remaining == 0);
    CHECK(run.onHost("stat -c %a suid shut shut/f twin ro; cat ro/f; tail -c 4 sparse; test ! -e fifo") ==
          "755\n500\n0\n0\n555\n2\nend\n");
    CHECK(statOf(openFile(run.host() / "sparse", O_PATH).get()).st_blocks < 1000);
}

TEST_CASE("what the host would execute is flagged, and stays pending until it is asked for") {
    ON_OVERLAY_AND_COPY;
    OverlayRun run(real,
                   "git init -q --template= .; git config core.hooksPath tools/hooks; mkdir gone; echo > gone/.envrc");
    run.outcome.sensitive = {"ci/deploy"};
    run.inside(
        "mkdir -p .git/hooks tools/hooks bare ci; rm -r gone; ln -s ci .vscode; echo '#' >> .git/config; "
        "touch .git/hooks/pre-commit .git/commondir .git/refs/heads/config tools/hooks/pre-push .ENVRC bare/HEAD "
        "ci/deploy ci/config plain");
    run.save();
    const auto result = run.apply();
    CHECK(pathsOf(result.held) == ".ENVRC .git/commondir .git/config .git/hooks/pre-commit .vscode bare/HEAD ci/deploy "
                                  "gone gone/.envrc tools/hooks/pre-push");
    CHECK(result.refused.empty());
    run.onHost("test -e plain; test ! -e .git/hooks/pre-commit");
    run.restart();
    CHECK_THAT(run.patch(rpc::PatchForm::Readable), has("+++ b/.git/config"));
    CHECK_THAT(run.patch(), !has(".git/"));
    CHECK(run.store->apply({.id = "run", .includeFlagged = true}).remaining == 0);
    run.onHost("test -e .git/hooks/pre-commit; test ! -e gone");
}

TEST_CASE("a worktree's git directory, as an overlay of its own, is flagged and left out of the patch") {
    const TempDir base;
    shell(base.path(),
          "mkdir -p tree main/.git/hooks main/.git/logs a b/hooks b/logs; echo x | tee a/f b/hooks/h b/logs/HEAD");
    const Fd tree = openFile(base / "a", O_PATH);
    const Fd git = openFile(base / "b", O_PATH);
    files::ChangeStore store(base.path());
    store.save("run", std::chrono::system_clock::now(), {{base / "main/.git", git.get()}, {base / "tree", tree.get()}});
    const auto diff = store.diff({.id = "run", .patch = rpc::PatchForm::Exact});
    CHECK(diff.patchRoot == base / "tree");
    CHECK_THAT(diff.patch.value(), has("+++ b/f\n") && !has("hooks"));
    CHECK(pathsOf(store.apply({.id = "run"}).held) == "hooks/h");
}

TEST_CASE("no change touches a hidden path, and a copy holds nothing of it") {
    ON_OVERLAY_AND_COPY;
    OverlayRun run(real, "mkdir -p conf/keys; echo secret | tee .env conf/keys/k conf/other", {".env", "conf/keys"});
    if (!real) {
        CHECK(run.inside("grep -rl secret .; ls -A .env conf/keys") == "./conf/other\n.env\n\nconf/keys:\n");
    }
    run.inside("echo x > .env; rm -r conf");
    CHECK(run.save() == 1);
    CHECK(run.apply().remaining == 0);
    CHECK(run.onHost("cat .env conf/keys/k; ls conf") == "secret\nsecret\nkeys\n");
}

TEST_CASE("a patch cannot drive a terminal, and git still applies it exactly") {
    OverlayRun run(false, R"(printf 'a\r\nb\r\n' > dos; echo plain > loud)");
    const std::string seen = run.inside(
        R"sh(printf 'a\r\nc\r\n' > dos; printf '\033[2J\rx' >> loud; echo > "$(printf 'n\033\n')"; )sh" + printGitTree);
    run.save();
    CHECK_THAT(run.patch(), !has("\033") && has("+c\r\n") && has("GIT binary patch"));
    CHECK_THAT(run.patch(rpc::PatchForm::Readable), !has("\033") && has("+\\x1b[2J\\x0dx"));
    run.gitApply();
    CHECK(run.onHost(printGitTree) == seen);
}

TEST_CASE("a save that is killed leaves nothing behind, and spares earlier ones") {
    OverlayRun run(false, "");
    run.inside("echo > a");
    run.save("earlier");
    run.inside("head -c 2000000 /dev/zero > large");
    killAtLargeFile([&] { run.save(); });
    CHECK(shell(run.state(), "ls changes") == "earlier\nrun.partial\n");
    run.restart();
    CHECK(shell(run.state(), "ls changes") == "earlier\n");
    CHECK(run.store->apply({.id = "earlier"}).applied == 1);
}

TEST_CASE("an apply that is killed is finished by the next, or tidied by discard") {
    OverlayRun run(false, "mkdir x; echo old | tee a gone x/f y");
    const std::string seen = run.inside("echo new > a; rm -r gone x y; echo > x; mkdir y; ln -s a b; mkdir c; "
                                        "head -c 2000000 /dev/zero > c/large; " +
                                        printTree);
    run.save();
    killAtLargeFile([&] { run.apply(); });
    CHECK_THAT(run.onHost("cat a; ls -A c"), has("new\n.sandboxd-"));
    run.restart();
    SECTION("apply") {
        CHECK(run.apply().remaining == 0);
        CHECK(run.onHost(printTree) == seen);
    }
    SECTION("discard") {
        run.store->discard("run");
        CHECK(run.onHost("ls -A c").empty());
    }
}

TEST_CASE("named paths are applied with the directories that they need") {
    OverlayRun run(false, "");
    run.inside("mkdir -p a/b; touch a/b/wanted a/other");
    run.save();
    CHECK_THROWS_WITH(run.store->apply({.id = "run", .paths = {run.host() / "a/slip"}}),
                      has("no change is pending at"));
    CHECK(run.store->apply({.id = "run", .paths = {run.host() / "./a/b/wanted"}}).remaining == 1);
    CHECK(run.onHost("find a") == "a\na/b\na/b/wanted\n");
}

TEST_CASE("a run is named by a unique start of its id, and last never means an older run") {
    OverlayRun run(false, "");
    CHECK(run.save("none") == 0);
    CHECK_THROWS_WITH(run.store->requireNewest("none"), has("no run has pending changes"));
    run.inside("touch f");
    run.save("abc1");
    run.save("abd2");
    CHECK(run.store->diff({.id = "abc"}).runId == "abc1");
    CHECK_THROWS_WITH(run.store->diff({.id = "ab"}), has("could be abc1 or abd2"));
    CHECK_THROWS_WITH(run.store->discard(".."), has("no changes are pending"));
    CHECK_THROWS_WITH(run.store->discard(""), has("no changes are pending"));
    CHECK_NOTHROW(run.store->requireNewest("abd2"));
    CHECK_THROWS_WITH(run.store->requireNewest("none"), has("the newest that has some is abd2"));
}

TEST_CASE("stored changes that are damaged or of another version are never applied, and can be discarded") {
    OverlayRun run(false, "");
    run.inside("echo data > f");
    run.save();
    SECTION("contents") {
        shell(run.state(), "truncate -s 0 changes/run/0-*");
        CHECK_THAT(run.apply().refused.at(0).conflict.value(), has("damaged"));
    }
    SECTION("version") {
        shell(run.state(), R"(sed -i 's/"version":1/"version":2/' changes/run/index)");
        run.restart();
        CHECK_THROWS_WITH(run.apply(), has("another version"));
    }
    CHECK(std::filesystem::is_empty(run.host()));
    run.store->discard("run");
    CHECK(std::filesystem::is_empty(run.state() / "changes"));
}
