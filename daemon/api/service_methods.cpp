#include "common/rpc/methods.hpp"
#include "daemon/api/convert.hpp"
#include "daemon/api/methods.hpp"
#include "daemon/rpc/dispatcher.hpp"
#include "daemon/service/health.hpp"

namespace sandboxd {
namespace {

constexpr auto callLimit = std::chrono::seconds(60);

} // namespace

void bindServiceMethods(Dispatcher& dispatcher, Api& api) {
    Services& services = api.services;
    dispatcher.announce(rpc::serviceLog);
    dispatcher.bind(rpc::serviceUp, [&services](rpc::ServiceUpRequest request, Caller&) {
        return converted<rpc::ServiceUpResult>(services.up(convert<ServiceUpRequest>(std::move(request))));
    });
    dispatcher.bind(rpc::serviceDown, [&services](rpc::ServiceDownRequest request, Caller&) {
        return converted<rpc::ServiceList>(services.down(convert<ServiceDownRequest>(std::move(request))));
    });
    dispatcher.bind(rpc::serviceRestart, [&services](rpc::Id request, Caller&) {
        return converted<rpc::ServiceUpResult>(services.restart(std::move(request.id)));
    });
    dispatcher.bind(rpc::serviceList, [&services](rpc::Nothing, Caller&) -> Task<rpc::ServiceList> {
        co_return rpc::ServiceList{convert<std::vector<rpc::ServiceInfo>>(services.list())};
    });
    dispatcher.bind(rpc::serviceLogs, [&services](const rpc::ServiceLogsRequest& request, Caller& caller) {
        return sendLog(services.find(request.id).log(), request, rpc::serviceLog, caller);
    });
    dispatcher.bind(rpc::serviceCall, [&api](rpc::ServiceCallRequest request, Caller&) -> Task<rpc::ServiceCallResult> {
        const std::shared_ptr<Command> run = api.services.find(request.id).running();
        net::HttpCall call{std::move(request.path), std::move(request.method), std::move(request.headers),
                           std::move(request.body)};
        net::HttpAnswer answer = co_await callService(api.context.loop, *run, std::move(call), callLimit);
        co_return rpc::ServiceCallResult{answer.status, std::move(answer.headers), std::move(answer.body)};
    });
}

} // namespace sandboxd
