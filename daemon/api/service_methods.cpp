#include "common/rpc/methods.hpp"
#include "daemon/api/methods.hpp"
#include "daemon/rpc/dispatcher.hpp"
#include "daemon/service/health.hpp"

namespace sandboxd {
namespace {

constexpr auto callLimit = std::chrono::seconds(60);

Task<> followLog(ServiceLog::Reader& reader, rpc::ServiceLog piece, Caller& caller) {
    do {
        if (!piece.text.empty()) {
            co_await caller.notify(rpc::serviceLog, piece);
        }
        piece.text = co_await reader.next();
    } while (!piece.text.empty());
}

} // namespace

void bindServiceMethods(Dispatcher& dispatcher, Api& api) {
    Services& services = api.services;
    dispatcher.announce(rpc::serviceLog);
    dispatcher.bind(rpc::serviceUp,
                    [&services](rpc::ServiceUpRequest request, Caller&) { return services.up(std::move(request)); });
    dispatcher.bind(rpc::serviceDown, [&services](rpc::ServiceDownRequest request, Caller&) {
        return services.down(std::move(request));
    });
    dispatcher.bind(rpc::serviceRestart,
                    [&services](rpc::Id request, Caller&) { return services.restart(std::move(request.id)); });
    dispatcher.bind(rpc::serviceList, [&services](rpc::Nothing, Caller&) -> Task<rpc::ServiceList> {
        co_return rpc::ServiceList{services.list()};
    });
    dispatcher.bind(rpc::serviceLogs,
                    [&services](rpc::ServiceLogsRequest request, Caller& caller) -> Task<rpc::ServiceLog> {
                        ServiceLog::Reader reader(services.find(request.id).log());
                        rpc::ServiceLog log{.id = request.id};
                        log.text = co_await reader.start();
                        if (request.follow) {
                            co_await finishesBefore(caller.gone(), followLog(reader, log, caller));
                            log.text.clear();
                        }
                        co_return log;
                    });
    dispatcher.bind(rpc::serviceCall, [&api](rpc::ServiceCallRequest request, Caller&) -> Task<rpc::ServiceCallResult> {
        const std::shared_ptr<Run> run = api.services.find(request.id).running();
        co_return co_await callService(api.facilities.loop, *run, std::move(request), callLimit);
    });
}

} // namespace sandboxd
