// The cases tagged [backend] run twice: with scopes, and in a second process that has a delegated cgroup and no bus.

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "common/sys/process.hpp"
#include "daemon/cgroup/cgroups.hpp"
#include "daemon/cgroup/hierarchy.hpp"
#include "daemon/loop/run_loop.hpp"
#include "daemon/loop/task_group.hpp"
#include "daemon/loop/waiting.hpp"
#include "daemon/loop/workers.hpp"
#include "tests/daemon/cgroup/keeper.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/shell.hpp"

#include <csignal>
#include <fmt/format.h>
#include <sys/resource.h>
#include <unistd.h>

using namespace sandboxd;
using namespace sandboxd::cgroup;
using namespace std::chrono_literals;
using std::filesystem::exists;
using test::has;
using test::Keeper;

namespace {

constexpr std::uint64_t mebibyte = 1 << 20;
constexpr Limits roomy{.memoryBytes = 256 * mebibyte, .tasks = 64, .cpus = 2};
constexpr const char* withoutBus = "env -u DBUS_SESSION_BUS_ADDRESS -u XDG_RUNTIME_DIR";

/// A daemon, as far as cgroups go.
struct Daemon {
    explicit Daemon(Loop& eventLoop, const std::string& instance = "test")
        : loop(eventLoop), cgroups(loop, workers, instance + std::to_string(::getpid()), {"sh", "-c", "read x <&3"}) {}

    Task<std::unique_ptr<Cgroup>> enclose(const Keeper& keeper, const Limits& limits = roomy) {
        return cgroups.enclose(keeper.pid(), std::to_string(keeper.pid()), "a test: 100% \x1b\xff", limits);
    }

    Loop& loop;
    Workers workers{2};
    Cgroups cgroups;
    Support support;
};

void withDaemon(const std::function<Task<>(Daemon&)>& body) {
    runLoop([&](Loop& loop) -> Task<> {
        Daemon daemon(loop);
        daemon.support = co_await daemon.cgroups.probe();
        INFO("the probe said: " << daemon.support.memory.reason.value_or("it works"));
        co_await withCleanup(body(daemon), daemon.cgroups.stop());
    });
}

/// What a script prints. It must succeed.
std::string shell(const std::string& script) {
    Pipe output = makePipe();
    Process process({.command = {"sh", "-c", script}, .descriptors = {-1, output.write.get(), output.write.get()}});
    output.write.reset();
    std::string text = readAll(output.read.get(), script);
    INFO(script << "\n" << text);
    REQUIRE(process.wait() == 0);
    return text;
}

void rerunBehind(const std::string& wrapper, const std::string& tag) {
    const HostPath self = std::filesystem::read_symlink("/proc/self/exe");
    CHECK_THAT(shell(fmt::format("{} '{}' '{}'", wrapper, self.native(), tag)), has("All tests passed"));
}

void rerunWithout(const std::string& directory, const std::string& tag) {
    SKIP_UNLESS(test::canMount(), "this host does not let a test mount");
    rerunBehind("bwrap --dev-bind / / --tmpfs " + directory, tag);
}

Task<bool> vanishes(HostPath path) {
    for (int tries = 0; tries < 1500 && exists(path); ++tries) {
        co_await sleepFor(20ms);
    }
    co_return !exists(path);
}

Task<> wholeLife(Daemon& daemon, int& completed) {
    Keeper keeper;
    const auto cgroup = co_await daemon.enclose(keeper);
    const int code = keeper.run(*cgroup, "exit 7");
    keeper.end();
    co_await cgroup->remove();
    completed += code == 7 ? 1 : 0;
}

/// Sandboxes start and end without a pause while `script` runs, and one that was there before keeps its limits.
Task<> survive(Daemon& daemon, std::string script) {
    Keeper keeper;
    const auto cgroup = co_await daemon.enclose(keeper);
    bool over = false;
    auto upset = [&] {
        Process process({.command = {"sh", "-c", script}});
        return process.wait();
    };
    const auto runScript = [&]() -> Task<> {
        const int code = co_await daemon.workers.run(upset);
        CHECK(code == 0);
        over = true;
    };
    int started = 0;
    int completed = 0;
    const auto churn = [&]() -> Task<> {
        for (bool last = false; !last;) {
            last = over;
            ++started;
            co_await wholeLife(daemon, completed);
        }
    };
    TaskGroup tasks(daemon.loop);
    tasks.spawn(runScript());
    tasks.spawn(churn());
    tasks.spawn(churn());
    co_await tasks.join();
    CHECK(completed == started);
    CHECK(readFigure(cgroup->workDirectory(), "memory.max") == roomy.memoryBytes);
    CHECK(keeper.run(*cgroup, "true") == 0);
}

} // namespace

TEST_CASE("the probe finds all three controllers, and names the mechanism", "[backend]") {
    withDaemon([](Daemon& daemon) -> Task<> {
        const bool hasBus = environmentVariable("XDG_RUNTIME_DIR") || environmentVariable("DBUS_SESSION_BUS_ADDRESS");
        const std::string place = hasBus ? "a systemd user scope" : "a delegated cgroup";
        CHECK(daemon.support.memory.mechanism.value_or("") == "cgroup memory.max in " + place);
        CHECK(daemon.support.processes.mechanism.value_or("") == "cgroup pids.max in " + place);
        CHECK(daemon.support.cpu.mechanism.value_or("") == "cgroup cpu.max in " + place);
        co_return;
    });
}

TEST_CASE("work gets the exact limits, a short run has its figures, and nothing is left", "[backend]") {
    withDaemon([](Daemon& daemon) -> Task<> {
        Keeper keeper;
        const Limits limits{.memoryBytes = 48 * mebibyte, .tasks = 9, .cpus = 0.333};
        const auto cgroup = co_await daemon.enclose(keeper, limits);
        const HostPath work = cgroup->workPath();
        CHECK(readFile(work / "memory.max") == "50331648\n");
        CHECK(readFile(work / "memory.swap.max") == "0\n");
        CHECK(readFile(work / "pids.max") == "9\n");
        CHECK(readFile(work / "cpu.max") == "33300 100000\n");
        CHECK(cgroupOf(keeper.pid()) == work.parent_path() / "keeper");

        CHECK(keeper.run(*cgroup, "true") == 0);
        const Counters counters = cgroup->counters();
        CHECK(counters.memoryPeakBytes.value_or(0) > 0);
        CHECK(counters.cpuUsageUsec.value_or(0) > 0);
        CHECK(counters.tasksPeak == 1U);
        CHECK(counters.tasks == 0U);
        CHECK(counters.oomKills == 0U);

        keeper.end();
        co_await cgroup->remove();
        const bool gone = co_await vanishes(work.parent_path());
        CHECK(gone);
        CHECK_FALSE(cgroup->counters().cpuUsageUsec);
    });
}

TEST_CASE("a memory hog is killed, and the keeper and the figures survive it", "[backend]") {
    withDaemon([](Daemon& daemon) -> Task<> {
        const std::string hog = "exec dd if=/dev/zero of=/dev/null bs=64M count=1 status=none";
        Keeper free;
        const auto wide = co_await daemon.enclose(free);
        REQUIRE(free.run(*wide, hog) == 0);

        Keeper keeper;
        const Limits limits{.memoryBytes = 16 * mebibyte};
        const auto narrow = co_await daemon.enclose(keeper, limits);
        CHECK(keeper.run(*narrow, hog) == 128 + SIGKILL);
        co_await sleepFor(500ms); // time for systemd to stop the scope, if it meant to
        CHECK(narrow->counters().oomKills == 1U);
        CHECK(keeper.run(*narrow, "true") == 0);
        CHECK_FALSE(narrow->counters().tasks);
    });
}

TEST_CASE("forks stop at the task limit, and kill ends orphans too", "[backend]") {
    withDaemon([](Daemon& daemon) -> Task<> {
        Keeper keeper;
        const Limits limits{.tasks = 5};
        const auto cgroup = co_await daemon.enclose(keeper, limits);
        CHECK(keeper.run(*cgroup, "exec 2>&-; for i in 1 2 3 4 5 6 7 8; do sleep 600 & done") != 0);
        CHECK(cgroup->counters().tasksPeak == 5U);
        CHECK(cgroup->counters().taskLimitHits == 1U);

        const pid_t shellPid = keeper.start(*cgroup, "exec sleep 600");
        CHECK(cgroup->holds(shellPid));
        CHECK_FALSE(cgroup->holds(keeper.pid()));
        const bool emptyByItself = co_await finishesWithin(200ms, cgroup->emptied());
        CHECK_FALSE(emptyByItself);
        cgroup->kill();
        co_await cgroup->emptied();
        CHECK(readFile(cgroup->workPath() / "cgroup.procs").empty());
        CHECK(keeper.wait() == 128 + SIGKILL);
    });
}

TEST_CASE("a busy loop gets no more than its share of a core", "[backend]") {
    withDaemon([](Daemon& daemon) -> Task<> {
        Keeper keeper;
        const Limits limits{.cpus = 0.05};
        const auto cgroup = co_await daemon.enclose(keeper, limits);
        const auto start = Clock::now();
        keeper.start(*cgroup, "while :; do :; done");
        co_await sleepFor(2s);
        const std::chrono::microseconds used(cgroup->counters().cpuUsageUsec.value());
        CHECK(used < (Clock::now() - start) / 5);
        CHECK(readFigure(cgroup->workDirectory(), "cpu.stat", "nr_throttled") > 0U);
    });
}

TEST_CASE("a limit that the kernel refuses is an error that names it, and leaves no cgroup", "[backend]") {
    withDaemon([](Daemon& daemon) -> Task<> {
        Keeper other;
        const auto neighbour = co_await daemon.enclose(other);
        Keeper keeper;
        std::string message;
        try {
            const Limits limits{.tasks = 1'000'000'000};
            co_await daemon.enclose(keeper, limits);
        } catch (const Error& error) {
            message = error.what();
        }
        CHECK_THAT(message, has("cannot set pids.max to 1000000000"));
        keeper.end();
        const HostPath top = neighbour->workPath().parent_path();
        const auto name = fmt::format("sandboxd-test{}-{}{}", ::getpid(), keeper.pid(), top.extension().native());
        const bool gone = co_await vanishes(top.parent_path() / name);
        CHECK(gone);
    });
}

TEST_CASE("only a daemon's first probe clears cgroups, and only those of its instance", "[backend]") {
    withDaemon([](Daemon& daemon) -> Task<> {
        Keeper keeper;
        const auto cgroup = co_await daemon.enclose(keeper);
        const pid_t stubborn = keeper.start(*cgroup, "trap '' TERM; exec sleep 600");

        co_await daemon.cgroups.probe();
        Daemon stranger(daemon.loop, "other");
        co_await stranger.cgroups.probe();
        co_await stranger.cgroups.stop();
        CHECK(cgroup->holds(stubborn));

        Daemon successor(daemon.loop);
        const Support support = co_await successor.cgroups.probe();
        CHECK(support.memory.works);
        CHECK_FALSE(exists(cgroup->workPath()));
        co_await successor.cgroups.stop();
    });
}

TEST_CASE("many sandboxes start at once", "[backend]") {
    withDaemon([](Daemon& daemon) -> Task<> {
        int completed = 0;
        TaskGroup lives(daemon.loop);
        for (int count = 0; count < 16; ++count) {
            lives.spawn(wholeLife(daemon, completed));
        }
        co_await lives.join();
        CHECK(completed == 16);
    });
}

TEST_CASE("with no bus, a delegated cgroup that the daemon shares with its shell serves as well") {
    rerunBehind(fmt::format(R"(systemd-run --user --scope -q -p Delegate=yes {} sh -c '"$@"; exit' sh)", withoutBus),
                "[backend]");
}

TEST_CASE("systemctl shows a scope with its description and a backstop above the limits") {
    withDaemon([](Daemon& daemon) -> Task<> {
        Keeper keeper;
        const auto cgroup = co_await daemon.enclose(keeper);
        const std::string shown =
            shell("systemctl --user show " + cgroup->workPath().parent_path().filename().native());
        CHECK_THAT(shown, has("Description=a test: 100% \\"));
        CHECK_THAT(shown, has("MemoryMax=301989888\n"));
        CHECK_THAT(shown, has("TasksMax=68\n"));
        CHECK_THAT(shown, has("CPUQuotaPerSecUSec=2.1"));
        CHECK_THAT(shown, !has("OOMPolicy=stop"));
    });
}

TEST_CASE("an idle daemon does not wake up") {
    SKIP_UNLESS(environmentVariable("SANDBOXD_GUEST"), "other units' jobs would wake it outside the guest");
    withDaemon([](Daemon& /*daemon*/) -> Task<> {
        const auto sleeps = [] {
            rusage usage{};
            ::getrusage(RUSAGE_SELF, &usage);
            return usage.ru_nvcsw;
        };
        co_await sleepFor(1s);
        const long before = sleeps();
        co_await sleepFor(3s);
        CHECK(sleeps() - before <= 2);
    });
}

TEST_CASE("sandboxes start and go on while the user manager is executed again") {
    SKIP_UNLESS(environmentVariable("SANDBOXD_GUEST"), "it would disturb your own session");
    withDaemon([](Daemon& daemon) {
        return survive(daemon, "for i in 1 2 3; do systemctl --user daemon-reexec; sleep 2; done; "
                               "systemctl --user daemon-reload");
    });
}

TEST_CASE("sandboxes start and go on while the user bus restarts") {
    SKIP_UNLESS(environmentVariable("SANDBOXD_GUEST"), "it would end your own session");
    withDaemon([](Daemon& daemon) { return survive(daemon, "systemctl --user restart dbus && sleep 1"); });
}

TEST_CASE("lingering is reported as logind has it") {
    const bool enabled = shell("loginctl show-user --property=Linger --value \"$(id -u)\"") == "yes\n";
    CHECK(lingering().works == enabled);
    rerunWithout("/var/lib/systemd", "[no-lingering]");
}

TEST_CASE("a host that lacks something is told what, and how to mend it") {
    SECTION("a bus") {
        rerunBehind(fmt::format("systemd-run --user --scope -q {}", withoutBus), "[no-bus]");
    }
    SECTION("a user manager on the bus") {
        rerunBehind("dbus-run-session", "[no-manager]");
    }
    SECTION("cgroup v2") {
        rerunWithout("/sys/fs/cgroup", "[v1]");
    }
    SECTION("the cpu controller") {
        const std::string nest = "cd /sys/fs/cgroup$(cut -d: -f3 /proc/self/cgroup) && mkdir inner && "
                                 "echo 0 >inner/cgroup.procs && echo +memory +pids >cgroup.subtree_control";
        rerunBehind(fmt::format(R"(systemd-run --user --scope -q -p Delegate=yes {} sh -c '{} && exec "$@"' sh)",
                                withoutBus, nest),
                    "[no-cpu]");
    }
}

namespace {

void checkNothingWorks(const std::string& reason, const std::string& remedy) {
    withDaemon([&](Daemon& daemon) -> Task<> {
        for (const auto* finding : {&daemon.support.memory, &daemon.support.processes, &daemon.support.cpu}) {
            CHECK_FALSE(finding->works);
            CHECK_THAT(finding->reason.value_or(""), has(reason));
            CHECK_THAT(finding->remedy.value_or(""), has(remedy));
        }
        co_return;
    });
}

} // namespace

TEST_CASE("with no bus, a cgroup that is writable but not delegated is left alone", "[.][no-bus]") {
    const HostPath before = cgroupOf(::getpid());
    checkNothingWorks("no user bus", "loginctl enable-linger");
    CHECK(cgroupOf(::getpid()) == before);
}

TEST_CASE("a bus with no user manager on it is named", "[.][no-manager]") {
    checkNothingWorks("no systemd user manager answers", "dbus-user-session");
}

TEST_CASE("cgroup v1 is named", "[.][v1]") {
    checkNothingWorks("cgroup v1", "systemd.unified_cgroup_hierarchy=1");
}

TEST_CASE("memory and processes work where cpu is not delegated", "[.][no-cpu]") {
    withDaemon([](Daemon& daemon) -> Task<> {
        CHECK(daemon.support.memory.works);
        CHECK(daemon.support.processes.works);
        CHECK_FALSE(daemon.support.cpu.works);
        CHECK_THAT(daemon.support.cpu.reason.value_or(""), has("cpu controller is not delegated"));
        CHECK_THAT(daemon.support.cpu.remedy.value_or(""), has("+cpu"));
        co_return;
    });
}

TEST_CASE("a user who does not linger gets the command", "[.][no-lingering]") {
    CHECK_FALSE(lingering().works);
    CHECK_THAT(lingering().remedy.value_or(""), has("sudo loginctl enable-linger"));
}
