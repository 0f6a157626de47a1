#include "common/sys/file.hpp"
#include "common/sys/installation.hpp"
#include "daemon/host/trials.hpp"
#include "daemon/launch/pool.hpp"
#include "daemon/loop/run_loop.hpp"
#include "daemon/loop/workers.hpp"
#include "daemon/plan/layout.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/files.hpp"

#include <fcntl.h>
#include <sys/wait.h>

namespace sandboxd::test {
namespace {

struct Launcher {
    explicit Launcher(Loop& loop)
        : cgroups(loop, workers, "test", {installation::helper("sandboxd-spawner")}), context{loop, workers, cgroups} {
        blueprint.jail.root.push_back(madeUp(EntryKind::Scratch, "/tmp"));
        blueprint.confinement.openFiles = 64;
    }

    Workers workers{4};
    cgroup::Cgroups cgroups;
    LaunchContext context;
    Blueprint blueprint = trialBlueprint(Runtime::Native);
};

/// The sandbox holds no program, so this uses one of the init's own operations. Returns its exit code.
Task<int> writeInto(Jail& jail, std::string path, std::string text) {
    const ProcessSpec write{.command = {"write", std::move(path)}, .builtin = true};
    const auto process = jail.init().start(write, std::array{memoryFile(text), memoryFile(""), memoryFile("")});
    co_await process->ended.wait();
    co_return WEXITSTATUS(process->status.value());
}

Task<> takeFrom(Pool& pool, const Blueprint& blueprint, std::shared_ptr<Jail>& taken) {
    taken = co_await pool.take(blueprint, "test");
}

} // namespace

TEST_CASE("the init outlives its first process, and its scratch outlives the init") {
    runLoop([](Loop& loop) -> Task<> {
        Launcher launcher(loop);
        Jail jail(launcher.context, launcher.blueprint, "test");
        co_await jail.prepare(newId());
        const int first = co_await writeInto(jail, "/tmp/a", "first");
        const int second = co_await writeInto(jail, "/a", "second");
        CHECK(first == 0);
        CHECK(second == 1);
        CHECK(jail.isAlive());

        jail.init().kill();
        co_await jail.init().dies();
        CHECK(readAll(openBeneath(jail.storage(SandboxPath("/tmp")), "a", O_RDONLY).get(), "a") == "first");
        co_await jail.dismantle();
    });
}

TEST_CASE("scratch on disk is the layer's directory, and is measured there whatever its modes") {
    runLoop([](Loop& loop) -> Task<> {
        const TempDir layer;
        layer.write("files/closed/earlier", std::string(3 << 20, 'x'));
        std::filesystem::permissions(layer / "files/closed", std::filesystem::perms::none);
        Launcher launcher(loop);
        launcher.blueprint.jail.root.back().onDisk = true;
        launcher.blueprint.jail.root.back().layer = layer.path();
        Jail jail(launcher.context, launcher.blueprint, "test");
        co_await jail.prepare(newId());
        co_await writeInto(jail, "/tmp/a", std::string(2 << 20, 'y'));
        CHECK(std::filesystem::file_size(layer / "files/a") == 2 << 20);
        const std::optional<DiskUse> use = co_await jail.measure();
        CHECK(use.value().workspace == 6 << 20); // five, and the directories, rounded up
        co_await jail.dismantle();
    });
}

TEST_CASE("a jail that cannot be built says why") {
    runLoop([](Loop& loop) -> Task<> {
        Launcher launcher(loop);
        launcher.blueprint.jail.root.push_back({EntryKind::Bind, SandboxPath("/usr"), "/usr", FileIdentity{1, 1}});
        Jail jail(launcher.context, launcher.blueprint, "test");
        std::string failure;
        try {
            co_await jail.prepare(newId());
        } catch (const std::exception& error) {
            failure = error.what();
        }
        CHECK_THAT(failure, has("/usr was replaced"));
        co_await jail.dismantle();
    });
}

TEST_CASE("the pool hands a sandbox out once, only for its blueprint, and loses none to a cancelled run") {
    runLoop([](Loop& loop) -> Task<> {
        Launcher launcher(loop);
        Pool pool(launcher.context, 2);
        const Jail model(launcher.context, launcher.blueprint, "test");
        Blueprint other = launcher.blueprint;
        other.jail.root.push_back(madeUp(EntryKind::Scratch, "/var"));
        std::shared_ptr<Jail> taken;

        pool.replenish(model.blueprint(), model, {});
        co_await takeFrom(pool, other, taken);
        CHECK_FALSE(taken);
        co_await takeFrom(pool, launcher.blueprint, taken);
        REQUIRE(taken);
        CHECK(taken->isAlive());
        pool.retire(std::exchange(taken, nullptr));
        co_await takeFrom(pool, launcher.blueprint, taken);
        CHECK_FALSE(taken);

        pool.replenish(model.blueprint(), model, {});
        const bool finished = co_await finishesBefore(yieldToLoop(), takeFrom(pool, launcher.blueprint, taken));
        CHECK_FALSE(finished);
        co_await pool.stop();
        CHECK(::waitpid(-1, nullptr, WNOHANG) == -1);
    });
}

} // namespace sandboxd::test
