#include "common/sys/installation.hpp"
#include "daemon/definitions/job_loader.hpp"
#include "daemon/definitions/names.hpp"
#include "daemon/egress/question_board.hpp"
#include "daemon/evidence/ledger.hpp"
#include "daemon/host/host_probe.hpp"
#include "daemon/host_files/own_paths.hpp"
#include "daemon/launch/pool.hpp"
#include "daemon/loop/run_loop.hpp"
#include "daemon/loop/workers.hpp"
#include "daemon/overlay/host_watcher.hpp"
#include "daemon/report/event_hub.hpp"
#include "daemon/run/run.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/files.hpp"

#include <future>

namespace sandboxd::test {
namespace {

/// The daemon's core, with no API in front of it.
struct Core {
    explicit Core(Loop& loop)
        : cgroups(loop, workers, "test", {installation::helper("sandboxd-spawner")}),
          launch{loop, workers, cgroups},
          host(launch),
          pool(launch, 0),
          uplink(loop),
          questions(loop),
          hostWatcher(loop, workers),
          context{
              launch,   {events, ledger, ledgerThread}, catalog, own, host, pool, uplink, changes, names, hostWatcher,
              questions},
          commands(loop) {}

    [[nodiscard]] JobSource job(const std::string& script) const {
        RunRequest request;
        request.command = {"sh", "-c", script};
        request.inlinePolicy = "{id: test, enforcement: {mode: best-effort}, process: {allowedEnvironment: [TOKEN]}}";
        return [request] { return loadJob(PolicyCatalog(), request); };
    }

    std::shared_ptr<Command> exec(const std::shared_ptr<Sandbox>& sandbox, const std::string& script,
                                  std::vector<std::string> environment = {}) {
        return beginExec(context, commands, {.command = {"sh", "-c", script}, .environment = std::move(environment)},
                         execInto(sandbox));
    }

    std::shared_ptr<Command> run(JobSource source, LogSink log = {}) {
        return beginRun(context, commands, std::move(source), {.log = std::move(log)});
    }

    Task<> stop() {
        co_await commands.stop();
        co_await host.stop();
        co_await pool.stop();
        co_await cgroups.stop();
    }

    TempDir state;
    PolicyCatalog catalog;
    OwnPaths own = findOwnPaths(state / "socket", state.path(), {});
    evidence::Ledger ledger{state.path(), std::nullopt};
    files::ChangeStore changes{state.path()};
    Workers workers{64};
    Workers ledgerThread{1};
    EventHub events;
    SandboxNames names;
    cgroup::Cgroups cgroups;
    LaunchContext launch;
    HostProbe host;
    Pool pool;
    net::Uplink uplink;
    net::QuestionBoard questions;
    HostWatcher hostWatcher;
    DaemonContext context;
    CommandRegistry commands;
};

void withCore(Task<> (*test)(Core&)) {
    runLoop([test](Loop& loop) -> Task<> {
        Core core(loop);
        co_await withCleanup(test(core), core.stop());
    });
}

} // namespace

TEST_CASE("a sandbox lasts with no command in it, and ends those that are when it stops") {
    withCore([](Core& core) -> Task<> {
        PlannedJob planned = co_await planJob(core.context, core.job("unused"));
        const auto sandbox = std::make_shared<Sandbox>(core.context, std::move(planned),
                                                       std::make_shared<Recorder>(core.context), SandboxOptions());
        co_await sandbox->start();
        const auto first = core.exec(sandbox, "echo kept >/tmp/file");
        co_await first->ended();
        const auto second = core.exec(sandbox, "cat /tmp/file");
        co_await second->ended();
        CHECK(second->result().stdout_ == "kept\n");
        CHECK(second->record().parentRunId == sandbox->recorder().record().runId);

        const auto third = core.exec(sandbox, "sleep 600");
        co_await third->started();
        const std::vector<std::string> failures = co_await sandbox->stop();
        co_await third->ended();
        CHECK(failures.empty());
        CHECK(third->result().exitCode == 137);
        CHECK(third->result().evidence.status == evidence::Status::Cancelled);

        const auto late = core.exec(sandbox, "true");
        co_await late->ended();
        CHECK(late->result().evidence.verdict == evidence::Verdict::NotExecuted);
        co_await sandbox->dismantle();
    });
}

TEST_CASE("plans that hang delay no other run, and each can be killed") {
    withCore([](Core& core) -> Task<> {
        std::promise<void> mountReturns;
        const auto hanging = std::make_shared<std::atomic<int>>(0);
        const JobSource hang = [hanging, returned = mountReturns.get_future().share()] {
            ++*hanging;
            returned.wait();
            return Job();
        };
        std::vector<std::shared_ptr<Command>> stuck(20);
        std::ranges::generate(stuck, [&] { return core.run(hang); });
        while (*hanging < 20) {
            co_await sleepFor(std::chrono::milliseconds(1));
        }
        const auto other = core.run(core.job("exit 3"));
        co_await other->ended();
        CHECK(other->result().exitCode == 3);

        for (const auto& command : stuck) {
            command->cancel("killed on request");
            co_await command->ended();
            CHECK(command->result().exitCode == 125);
            CHECK(command->result().evidence.status == evidence::Status::Cancelled);
        }
    });
}

TEST_CASE("a secret given to an exec is blanked in the log of the command that was there first") {
    withCore([](Core& core) -> Task<> {
        std::string log;
        const auto server = core.run(core.job("until test -s /tmp/said; do sleep 0.01; done; cat /tmp/said"),
                                     [&](std::string_view text) { log += text; });
        co_await server->started();
        const auto visitor = core.exec(server->sandbox(), "echo \"got $TOKEN\" >/tmp/said", {"TOKEN=hunter22"});
        co_await server->ended();
        co_await visitor->ended();
        CHECK(log == "got [redacted]\n");
        CHECK(server->result().evidence.result.stdout_ == log);
    });
}

TEST_CASE("a missing directory is a refusal only in a sandbox where nothing has run") {
    withCore([](Core& core) -> Task<> {
        const auto first = core.run([source = core.job("true")] {
            Job job = source();
            job.request.workdir = "/tmp/absent";
            return job;
        });
        co_await first->ended();
        CHECK(first->result().evidence.verdict == evidence::Verdict::NotExecuted);

        const auto owner = core.run(core.job("sleep 600"));
        co_await owner->started();
        const auto later = beginExec(core.context, core.commands, {.command = {"true"}, .workdir = "/tmp/absent"},
                                     execInto(owner->sandbox()));
        co_await later->ended();
        CHECK(later->result().exitCode == 125);
        CHECK(later->result().evidence.verdict != evidence::Verdict::NotExecuted);
        CHECK_THAT(later->result().errors.at(0), has("/tmp/absent"));
    });
}

} // namespace sandboxd::test
