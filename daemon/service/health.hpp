#pragma once

#include "daemon/http/http_call.hpp"
#include "daemon/run/run.hpp"

namespace sandboxd {

/// From SIGTERM to SIGKILL.
inline constexpr std::chrono::seconds stopGrace(5);

/// Is given what is wrong, or nothing for a healthy service.
using HealthReport = std::function<void(const std::optional<std::string>& problem)>;

/// Checks one life until it is cancelled; the first report is a good one. It ends a life that does not become healthy,
/// and one that stays unhealthy if the manifest asks for restarts.
Task<> watchHealth(Loop& loop, Command& run, HealthReport report);

/// Connects to the service inside, by its manifest's transport. Throws Error.
Task<Fd> dialService(Loop& loop, const Command& run);

/// One HTTP request to the service, bounded in time. Throws Error.
Task<net::HttpAnswer> callService(Loop& loop, Command& run, net::HttpCall request, Clock::duration limit);

} // namespace sandboxd
