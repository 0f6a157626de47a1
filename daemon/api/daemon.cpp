#include "daemon/api/daemon.hpp"

#include "common/evidence/sha256.hpp"
#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "common/sys/installation.hpp"
#include "daemon/api/changes_methods.hpp"
#include "daemon/api/evidence_methods.hpp"
#include "daemon/api/home_methods.hpp"
#include "daemon/api/methods.hpp"
#include "daemon/changes/change_store.hpp"
#include "daemon/definitions/names.hpp"
#include "daemon/egress/question_board.hpp"
#include "daemon/evidence/ledger.hpp"
#include "daemon/git/git_unit.hpp"
#include "daemon/host/host_probe.hpp"
#include "daemon/host_files/own_paths.hpp"
#include "daemon/launch/pool.hpp"
#include "daemon/loop/log.hpp"
#include "daemon/loop/run_loop.hpp"
#include "daemon/loop/workers.hpp"
#include "daemon/overlay/host_watcher.hpp"
#include "daemon/report/event_hub.hpp"
#include "daemon/rpc/control_socket.hpp"
#include "daemon/rpc/dispatcher.hpp"
#include "daemon/rpc/server.hpp"
#include "daemon/rpc/service_manager.hpp"

namespace sandboxd {
namespace {

/// Threads start only when all others are busy. So many that a file system that hangs cannot use them up by accident.
constexpr std::size_t maxWorkers = 512;
constexpr std::size_t maxReviews = 16;

/// Finishes what a daemon that was killed left undone in the user's repositories, before any change is looked at.
HostPath afterGitRecovery(const HostPath& stateDirectory) {
    for (const std::string& line : files::recoverGitDirectories(stateDirectory)) {
        log::warn("{}", line);
    }
    return stateDirectory;
}

/// What can fail when the daemon starts, made before anything that would have to be stopped.
struct StartupResources {
    explicit StartupResources(const DaemonOptions& options)
        : lock(InstanceLock::forStateDirectory(options.stateDirectory)),
          socket(options.socket),
          catalog(options.policyDirectories),
          own(findOwnPaths(socket.path(), options.stateDirectory, options.policyDirectories)),
          ledger(options.stateDirectory, options.maxRecords),
          changes(afterGitRecovery(options.stateDirectory)),
          services(options.stateDirectory),
          sandboxes(options.stateDirectory) {
        lock.announce(socket.path());
    }

    InstanceLock lock;
    ControlSocket socket;
    PolicyCatalog catalog;
    OwnPaths own;
    evidence::Ledger ledger;
    files::ChangeStore changes;
    ServiceStore services;
    DefinitionStore sandboxes;
};

class Daemon {
public:
    Daemon(Loop& loop, const DaemonOptions& options, StartupResources& base)
        : uplink_(loop),
          questions_(loop),
          cgroups_(loop, workers_, sha256Hex(options.stateDirectory.native()).substr(0, 6),
                   {installation::helper("sandboxd-spawner")}),
          launch_{loop, workers_, cgroups_},
          host_(launch_),
          pool_(launch_, options.poolSize),
          hostWatcher_(loop, workers_),
          context_{launch_,      {events_, base.ledger, ledgerThread_},
                   base.catalog, base.own,
                   host_,        pool_,
                   uplink_,      base.changes,
                   names_,       hostWatcher_,
                   questions_},
          commands_(loop),
          services_(context_, commands_, base.services),
          sandboxes_(context_, commands_, base.sandboxes),
          api_{context_,
               commands_,
               sandboxes_,
               services_,
               {std::string(installation::version()), ::getpid(), 0, base.socket.path(), options.stateDirectory}},
          server_(loop, base.socket.takeListener(), dispatcher_),
          visited_(loop),
          watchdog_(loop) {
        bindRunMethods(dispatcher_, api_);
        bindSandboxMethods(dispatcher_, api_);
        bindServiceMethods(dispatcher_, api_);
        bindPolicyMethods(dispatcher_, api_);
        bindHomeMethods(dispatcher_, api_.context.own.state, reviews_);
        bindEgressMethods(dispatcher_, api_);
        bindDaemonMethods(dispatcher_, api_);
        bindEvidenceMethods(dispatcher_, base.ledger, ledgerThread_, reviews_);
        bindChangesMethods(
            dispatcher_, base.changes, reviews_, [this] { return resolveLast(api_, "last"); },
            [this](std::string name) { return bringToRest(std::move(name)); },
            [this](std::string runId) { return recordedDigest(std::move(runId)); });
        server_.onConnectionsChanged([this](std::size_t) { visited_.set(); });
        watchdog_.spawn(service_manager::watchdog([this] { return useWorker(); }));
    }

    Task<> idleFor(Clock::duration limit) {
        for (bool wasIdle = false;;) {
            visited_.reset();
            const bool idle = server_.connections() == 0 && !commands_.isBusy() && !commands_.awaitsViewer() &&
                              !services_.anyUp() && !sandboxes_.anyUp();
            if (idle && wasIdle) {
                co_return;
            }
            const bool visited = co_await visited_.waitFor(limit);
            wasIdle = idle && !visited;
        }
    }

    Task<> stop() {
        service_manager::stopping();
        server_.stopAccepting();
        co_await services_.stop();
        co_await sandboxes_.stopAll();
        co_await commands_.stop();
        co_await server_.stop();
        co_await host_.stop();
        co_await hostWatcher_.stop();
        co_await pool_.stop();
        co_await cgroups_.stop();
        co_await watchdog_.stop();
    }

private:
    Task<std::vector<std::string>> bringToRest(std::string name) {
        std::vector<std::string> notices;
        if (sandboxes_.knows(name)) {
            notices = co_await sandboxes_.bringToRest(name);
        }
        co_return notices;
    }

    Task<std::optional<std::string>> recordedDigest(std::string runId) {
        auto find = [&]() -> std::optional<std::string> {
            try {
                const evidence::Record record = context_.ledger.find(runId);
                return record.runId == runId && record.changes ? std::optional(record.changes->sha256) : std::nullopt;
            } catch (const Error&) {
                return std::nullopt; // it was pruned
            }
        };
        co_return co_await ledgerThread_.run(find);
    }

    /// No run can start without one, so the watchdog is fed only while one can be had.
    Task<> useWorker() {
        auto nothing = [] { return true; };
        co_await workers_.runAbandonable(nothing);
    }

    Workers workers_{maxWorkers};
    Workers reviews_{maxReviews};
    Workers ledgerThread_{1};
    EventHub events_;
    net::Uplink uplink_;
    net::QuestionBoard questions_;
    cgroup::Cgroups cgroups_;
    LaunchContext launch_;
    HostProbe host_;
    Pool pool_;
    SandboxNames names_;
    HostWatcher hostWatcher_;
    DaemonContext context_;
    CommandRegistry commands_;
    Services services_;
    SandboxRegistry sandboxes_;
    Api api_;
    Dispatcher dispatcher_;
    Server server_;
    AsyncEvent visited_;
    TaskGroup watchdog_;
};

Task<> announceReady(Fd ready, std::string where) {
    // By the next turn SIGTERM is being listened for.
    co_await yieldToLoop();
    log::info("sandboxd {} listens on {}", installation::version(), where);
    service_manager::status("listening on " + where);
    service_manager::ready();
    if (ready) {
        writeAll(ready.get(), "\n", "the descriptor of --ready-fd");
    }
}

Task<> serveUntilStopped(Loop& loop, DaemonOptions& options, StartupResources& base) {
    Daemon daemon(loop, options, base);
    TaskGroup announcement(loop);
    announcement.spawn(announceReady(std::move(options.ready), base.socket.path()));
    if (options.idleSeconds) {
        co_await finishesBefore(daemon.idleFor(std::chrono::seconds(*options.idleSeconds)), stopSignal());
    } else {
        co_await stopSignal();
    }
    log::info("stopping");
    co_await announcement.join();
    co_await daemon.stop();
}

} // namespace

void runDaemon(DaemonOptions options) {
    StartupResources base(options);
    runLoop([&](Loop& loop) { return serveUntilStopped(loop, options, base); });
}

} // namespace sandboxd
