#include "common/rpc/methods.hpp"
#include "common/sys/error.hpp"
#include "daemon/api/methods.hpp"
#include "daemon/check/check.hpp"
#include "daemon/evidence/ledger.hpp"
#include "daemon/host/doctor.hpp"
#include "daemon/host/host_probe.hpp"
#include "daemon/launch/pool.hpp"
#include "daemon/loop/workers.hpp"
#include "daemon/rpc/dispatcher.hpp"
#include "daemon/sandbox/event_hub.hpp"

namespace sandboxd {
namespace {

Task<rpc::StatusResult> statusOf(const Api& api) {
    const Facilities& facilities = api.facilities;
    rpc::StatusResult status{.daemon = api.identity};
    auto measureLedger = [&] { status.ledger = facilities.ledger.info(); };
    co_await facilities.ledgerThread.run(measureLedger);

    status.daemon.uptimeSeconds =
        static_cast<std::uint64_t>(std::chrono::floor<std::chrono::seconds>(Clock::now() - api.started).count());
    status.services = api.services.list();
    std::erase_if(status.services,
                  [](const rpc::ServiceInfo& service) { return service.state == rpc::ServiceState::Stopped; });
    for (const auto& life : api.lives.all()) {
        if (!life->record().service && !life->hasEnded()) {
            status.runs.push_back(life->info());
        }
    }
    status.changes = facilities.changes.pending();
    status.pool = facilities.pool.info();
    co_return status;
}

Task<> runCheck(Api& api, rpc::CheckRequest request, rpc::CheckResult& result) {
    result = co_await check::checkContainment(api.facilities, api.lives, api.identity.socket, std::move(request));
}

Task<> sendEvents(const Facilities& facilities, Caller& caller) {
    EventHub::Subscription subscription(facilities.loop, facilities.events);
    while (true) {
        const rpc::Event event = co_await subscription.next();
        co_await caller.notify(rpc::event, event);
    }
}

} // namespace

void bindDaemonMethods(Dispatcher& dispatcher, Api& api) {
    const Facilities& facilities = api.facilities;
    dispatcher.announce(rpc::event);
    dispatcher.bind(rpc::daemonStatus, [&api](rpc::Nothing, Caller&) { return statusOf(api); });
    dispatcher.bind(rpc::daemonDoctor, [&facilities](rpc::Nothing, Caller&) -> Task<rpc::DoctorResult> {
        const auto abilities = co_await facilities.host.abilities(Clock::duration::zero());
        auto examine = [&] { return examineHost(*abilities, facilities.own); };
        co_return co_await facilities.quick.run(examine);
    });
    dispatcher.bind(rpc::check, [&api](rpc::CheckRequest request, Caller& caller) -> Task<rpc::CheckResult> {
        rpc::CheckResult result;
        const bool finished = co_await finishesBefore(caller.gone(), runCheck(api, std::move(request), result));
        if (!finished) {
            throw Error("the check was given up before its end");
        }
        co_return result;
    });
    dispatcher.bind(rpc::eventsFollow, [&facilities](rpc::Nothing, Caller& caller) -> Task<rpc::Nothing> {
        co_await finishesBefore(caller.gone(), sendEvents(facilities, caller));
        co_return rpc::Nothing();
    });
}

} // namespace sandboxd
