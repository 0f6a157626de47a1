#include "common/rpc/methods.hpp"
#include "common/sys/error.hpp"
#include "daemon/api/changes_messages.hpp"
#include "daemon/api/convert.hpp"
#include "daemon/api/methods.hpp"
#include "daemon/changes/change_store.hpp"
#include "daemon/check/check.hpp"
#include "daemon/evidence/ledger.hpp"
#include "daemon/host/doctor.hpp"
#include "daemon/host/host_probe.hpp"
#include "daemon/host/trials.hpp"
#include "daemon/launch/pool.hpp"
#include "daemon/loop/workers.hpp"
#include "daemon/report/event_hub.hpp"
#include "daemon/rpc/dispatcher.hpp"

namespace sandboxd {
namespace {

Task<rpc::StatusResult> statusOf(const Api& api) {
    const DaemonContext& context = api.context;
    rpc::StatusResult status{.daemon = api.identity};
    auto measureLedger = [&] { status.ledger = convert<rpc::LedgerInfo>(context.ledger.info()); };
    co_await context.ledgerThread.run(measureLedger);

    status.daemon.uptimeSeconds =
        static_cast<std::uint64_t>(std::chrono::floor<std::chrono::seconds>(Clock::now() - api.started).count());
    status.services = convert<std::vector<rpc::ServiceInfo>>(api.services.list());
    std::erase_if(status.services,
                  [](const rpc::ServiceInfo& service) { return service.state == rpc::ServiceState::Stopped; });
    for (const auto& command : api.commands.all()) {
        if (!command->record().service && !command->hasEnded()) {
            status.runs.push_back(convert<rpc::RunInfo>(command->info()));
        }
    }
    status.sandboxes = convert<std::vector<rpc::SandboxInfo>>(api.sandboxes.list());
    status.changes = messageOf(context.changes.pending());
    status.changesUsage = usageOf(context.changes);
    status.pool = convert<rpc::PoolInfo>(context.pool.info());
    co_return status;
}

Task<> runCheck(Api& api, rpc::CheckRequest request, rpc::CheckResult& result) {
    auto asked = convert<check::CheckRequest>(std::move(request));
    check::CheckResult found =
        co_await check::checkContainment(api.context, api.commands, api.identity.socket, std::move(asked));
    result = convert<rpc::CheckResult>(std::move(found));
}

Task<> sendEvents(const DaemonContext& context, Caller& caller) {
    EventHub::Subscription subscription(context.loop, context.events);
    while (true) {
        Event next = co_await subscription.next();
        const auto event = convert<rpc::Event>(std::move(next));
        co_await caller.notify(rpc::event, event);
    }
}

} // namespace

void bindDaemonMethods(Dispatcher& dispatcher, Api& api) {
    const DaemonContext& context = api.context;
    dispatcher.announce(rpc::event);
    dispatcher.bind(rpc::daemonStatus, [&api](rpc::Nothing, Caller&) { return statusOf(api); });
    dispatcher.bind(rpc::daemonDoctor, [&api, &context](rpc::Nothing, Caller&) -> Task<rpc::DoctorResult> {
        const auto abilities = co_await context.host.abilities(Clock::duration::zero());
        auto examine = [&] { return examineHost(*abilities, context.own); };
        DoctorResult result = co_await context.workers.run(examine);
        if (result.ok) {
            const std::vector<Finding> storage = co_await tryStorage(context, context.own.state);
            result.host.insert(result.host.end(), storage.begin(), storage.end());
            Finding transparent = co_await check::tryTransparentNetwork(context, api.commands);
            result.host.push_back(std::move(transparent));
        }
        co_return convert<rpc::DoctorResult>(std::move(result));
    });
    dispatcher.bind(rpc::check, [&api](rpc::CheckRequest request, Caller& caller) -> Task<rpc::CheckResult> {
        rpc::CheckResult result;
        co_await whileCallerWaits(caller, runCheck(api, std::move(request), result));
        co_return result;
    });
    dispatcher.bind(rpc::eventsFollow, [&context](rpc::Nothing, Caller& caller) -> Task<rpc::Nothing> {
        co_await finishesBefore(caller.gone(), sendEvents(context, caller));
        co_return rpc::Nothing();
    });
}

} // namespace sandboxd
