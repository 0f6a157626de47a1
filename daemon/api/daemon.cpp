#include "daemon/api/daemon.hpp"

#include "common/evidence/sha256.hpp"
#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "common/sys/installation.hpp"
#include "daemon/api/changes_methods.hpp"
#include "daemon/api/evidence_methods.hpp"
#include "daemon/api/methods.hpp"
#include "daemon/evidence/ledger.hpp"
#include "daemon/host/host_probe.hpp"
#include "daemon/host/own_paths.hpp"
#include "daemon/launch/pool.hpp"
#include "daemon/loop/log.hpp"
#include "daemon/loop/run_loop.hpp"
#include "daemon/loop/workers.hpp"
#include "daemon/report/event_hub.hpp"
#include "daemon/rpc/control_socket.hpp"
#include "daemon/rpc/dispatcher.hpp"
#include "daemon/rpc/server.hpp"
#include "daemon/rpc/service_manager.hpp"

namespace sandboxd {
namespace {

constexpr std::size_t quickThreads = 4;
constexpr std::size_t bulkThreads = 3;

/// What can fail when the daemon starts, made before anything that would have to be stopped.
struct Foundations {
    explicit Foundations(const DaemonOptions& options)
        : lock(InstanceLock::forStateDirectory(options.stateDirectory)),
          socket(options.socket),
          catalog(options.policyDirectories),
          own(findOwnPaths(socket.path(), options.stateDirectory, options.policyDirectories)),
          ledger(options.stateDirectory, options.maxRecords),
          changes(options.stateDirectory),
          services(options.stateDirectory) {
        lock.announce(socket.path());
    }

    InstanceLock lock;
    ControlSocket socket;
    PolicyCatalog catalog;
    OwnPaths own;
    evidence::Ledger ledger;
    files::ChangeStore changes;
    ServiceStore services;
};

class Daemon {
public:
    Daemon(Loop& loop, const DaemonOptions& options, Foundations& base)
        : uplink_(loop),
          cgroups_(loop, quick_, sha256Hex(options.stateDirectory.native()).substr(0, 6),
                   {installation::helper("sandboxd-spawner")}),
          launch_{loop, quick_, bulk_, cgroups_},
          host_(launch_),
          pool_(launch_, options.poolSize),
          context_{launch_,      base.catalog, base.own,      host_,   pool_,    uplink_,
                   base.changes, base.ledger,  ledgerThread_, events_, harvests_},
          lives_(loop),
          services_(context_, lives_, base.services),
          api_{context_,
               lives_,
               services_,
               {std::string(installation::version()), ::getpid(), 0, base.socket.path(), options.stateDirectory}},
          server_(loop, base.socket.takeListener(), dispatcher_),
          visited_(loop),
          watchdog_(loop) {
        bindRunMethods(dispatcher_, api_);
        bindServiceMethods(dispatcher_, api_);
        bindPolicyMethods(dispatcher_, api_);
        bindDaemonMethods(dispatcher_, api_);
        bindEvidenceMethods(dispatcher_, base.ledger, ledgerThread_, reviews_);
        bindChangesMethods(dispatcher_, base.changes, reviews_, [this] { return newestRunId(); });
        server_.onConnectionsChanged([this](std::size_t) { visited_.set(); });
        watchdog_.spawn(service_manager::watchdog());
    }

    Task<> idleFor(Clock::duration limit) {
        for (bool wasIdle = false;;) {
            visited_.reset();
            const bool idle = server_.connections() == 0 && !lives_.isBusy() && !services_.anyUp();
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
        co_await lives_.stop();
        co_await server_.stop();
        co_await host_.stop();
        co_await pool_.stop();
        co_await cgroups_.stop();
        co_await watchdog_.stop();
    }

private:
    Task<std::string> newestRunId() {
        auto find = [this] { return context_.ledger.newestRunId(); };
        const std::optional<std::string> id = co_await ledgerThread_.run(find);
        if (!id) {
            throw Error("no run has ended yet", "see: sandboxctl changes list");
        }
        co_return *id;
    }

    Workers quick_{quickThreads};
    Workers bulk_{bulkThreads};
    Workers harvests_{bulkThreads};
    Workers reviews_{1};
    Workers ledgerThread_{1};
    EventHub events_;
    net::Uplink uplink_;
    cgroup::Cgroups cgroups_;
    LaunchContext launch_;
    HostProbe host_;
    Pool pool_;
    DaemonContext context_;
    Lives lives_;
    Services services_;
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

Task<> serveUntilStopped(Loop& loop, DaemonOptions& options, Foundations& base) {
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
    Foundations base(options);
    runLoop([&](Loop& loop) { return serveUntilStopped(loop, options, base); });
}

} // namespace sandboxd
