#include "daemon/service/health.hpp"

#include "common/sys/error.hpp"
#include "daemon/net/http_call.hpp"

#include <fmt/format.h>

namespace sandboxd {
namespace {

constexpr auto healthCheckLimit = std::chrono::seconds(3);
constexpr unsigned firstFailingStatus = 400;

/// Without a request it only connects.
Task<> converse(Loop& loop, Run& run, const rpc::ServiceCallRequest* request, rpc::ServiceCallResult& answer) {
    Fd connection = co_await run.dialService();
    if (request != nullptr) {
        answer = co_await net::callHttp(loop, std::move(connection), *request);
    }
}

Task<rpc::ServiceCallResult> converseWithin(Clock::duration limit, Loop& loop, Run& run,
                                            const rpc::ServiceCallRequest* request) {
    rpc::ServiceCallResult answer;
    const bool inTime = co_await finishesWithin(limit, converse(loop, run, request, answer));
    if (!inTime) {
        throw Error(fmt::format("the service did not answer within {} s",
                                std::chrono::duration_cast<std::chrono::seconds>(limit).count()));
    }
    co_return answer;
}

} // namespace

Task<rpc::ServiceCallResult> callService(Loop& loop, Run& run, rpc::ServiceCallRequest request, Clock::duration limit) {
    co_return co_await converseWithin(limit, loop, run, &request);
}

Task<std::optional<std::string>> checkHealth(Loop& loop, Run& run) {
    const std::optional<std::string> path = run.job().service ? run.job().service->healthPath : std::nullopt;
    const rpc::ServiceCallRequest request{.path = path.value_or("/")};
    try {
        const rpc::ServiceCallResult answer =
            co_await converseWithin(healthCheckLimit, loop, run, path ? &request : nullptr);
        if (answer.status >= firstFailingStatus) {
            co_return fmt::format("GET {} answered {}", request.path, answer.status);
        }
    } catch (const Error& error) {
        co_return std::string(error.what());
    }
    co_return std::nullopt;
}

} // namespace sandboxd
