#include "daemon/service/health.hpp"

#include "common/sys/error.hpp"
#include "daemon/http/http_call.hpp"
#include "daemon/relay/sockets.hpp"

#include <algorithm>
#include <fmt/format.h>

namespace sandboxd {
namespace {

constexpr auto healthCheckLimit = std::chrono::seconds(3);
constexpr unsigned firstFailingStatus = 400;
constexpr auto healthyWithin = std::chrono::seconds(60);
constexpr auto shortestFirstPause = std::chrono::milliseconds(5);
constexpr auto longestFirstPause = std::chrono::milliseconds(250);
constexpr auto healthInterval = std::chrono::seconds(5);
constexpr unsigned failuresUntilUnhealthy = 2;
constexpr unsigned failuresUntilRestart = 4;

/// Without a request it only connects.
Task<> converse(Loop& loop, Command& run, const net::HttpCall* request, net::HttpAnswer& answer) {
    Fd connection = co_await dialService(loop, run);
    if (request != nullptr) {
        answer = co_await net::callHttp(loop, std::move(connection), *request);
    }
}

Task<net::HttpAnswer> converseWithin(Clock::duration limit, Loop& loop, Command& run, const net::HttpCall* request) {
    net::HttpAnswer answer;
    const bool inTime = co_await finishesWithin(limit, converse(loop, run, request, answer));
    if (!inTime) {
        throw Error(fmt::format("the service did not answer within {} s",
                                std::chrono::duration_cast<std::chrono::seconds>(limit).count()));
    }
    co_return answer;
}

struct Check {
    std::optional<std::string> problem;
    /// The daemon could not ask, which says nothing about the service.
    bool inconclusive = false;
};

Task<Check> checkHealth(Loop& loop, Command& run) {
    const std::optional<std::string> path = run.job().service ? run.job().service->healthPath : std::nullopt;
    const net::HttpCall request{.path = path.value_or("/")};
    Check check;
    try {
        const net::HttpAnswer answer = co_await converseWithin(healthCheckLimit, loop, run, path ? &request : nullptr);
        if (answer.status >= firstFailingStatus) {
            check.problem = fmt::format("GET {} answered {}", request.path, answer.status);
        }
    } catch (const SystemError& error) {
        check = {error.what(), error.code() == EMFILE || error.code() == ENFILE};
    } catch (const Error& error) {
        check.problem = error.what();
    }
    co_return check;
}

// Nothing announces that a server has begun to listen, so this asks: often at first, then less so.
Task<bool> awaitFirstHealth(Loop& loop, Command& run) {
    const Clock::time_point began = Clock::now();
    while (true) {
        const Check check = co_await checkHealth(loop, run);
        const Clock::duration waited = Clock::now() - began;
        if (!check.problem) {
            co_return true;
        }
        if (waited > healthyWithin) {
            run.cancel(fmt::format("not healthy within {} s: {}", healthyWithin.count(), *check.problem), stopGrace);
            co_return false;
        }
        co_await sleepFor(std::clamp<Clock::duration>(waited / 4, shortestFirstPause, longestFirstPause));
    }
}

} // namespace

Task<Fd> dialService(Loop& loop, const Command& run) {
    if (!run.isRunning() || !run.job().service) {
        throw Error("the service is not running");
    }
    const ServiceManifest& manifest = *run.job().service;
    const std::shared_ptr<Jail>& jail = run.sandbox()->jail();
    if (manifest.transport == Transport::UnixSocket) {
        return net::dialUnixSocket(loop, jail->storage(SandboxPath(serviceSocketDirectory)), serviceSocketName);
    }
    const std::uint16_t port = manifest.port.value_or(0);
    return run.plan().blueprint.jail.ownNetwork ? dialInside(loop, jail, port)
                                                : net::dialLoopback(loop, net::hostSocket, port);
}

Task<net::HttpAnswer> callService(Loop& loop, Command& run, net::HttpCall request, Clock::duration limit) {
    co_return co_await converseWithin(limit, loop, run, &request);
}

Task<> watchHealth(Loop& loop, Command& run, HealthReport report) {
    const bool healthy = co_await awaitFirstHealth(loop, run);
    if (!healthy) {
        co_return;
    }
    report(std::nullopt);
    const bool restarts = run.job().service && run.job().service->restart != Restart::No;
    for (unsigned failures = 0;;) {
        co_await sleepFor(healthInterval);
        const Check check = co_await checkHealth(loop, run);
        if (check.inconclusive) {
            continue;
        }
        failures = check.problem ? failures + 1 : 0;
        if (failures == 0 || failures >= failuresUntilUnhealthy) {
            report(check.problem);
        }
        if (failures >= failuresUntilRestart && restarts) {
            run.cancel("unhealthy: " + check.problem.value_or(""), stopGrace);
            co_return;
        }
    }
}

} // namespace sandboxd
