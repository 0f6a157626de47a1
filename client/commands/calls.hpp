#pragma once

#include "client/cli/arguments.hpp"
#include "client/commands/caller.hpp"
#include "client/connection/connection.hpp"
#include "client/output/console.hpp"
#include "common/json/codec.hpp"
#include "common/rpc/methods.hpp"

#include <type_traits>

// Typed calls to the daemon, for handlers.
namespace sandboxd::client {

inline Connection daemonOf(const Arguments& arguments) {
    return Connection(arguments.value("socket"));
}

template <typename Params, typename Result>
Result call(Connection& daemon, rpc::Method<Params, Result> method, const std::type_identity_t<Params>& params = {},
            const NotificationHandler& onNotification = {}) {
    return fromJson<Result>(daemon.call(method.name, toJson(params), onNotification));
}

/// A whole reporting command: one call, whose result is printed as it came under --json, and else by `show`.
template <typename Params, typename Result, typename Show>
Result report(const Arguments& arguments, rpc::Method<Params, Result> method,
              const std::type_identity_t<Params>& params, Show show) {
    const Json json = daemonOf(arguments).call(method.name, toJson(params));
    auto result = fromJson<Result>(json);
    if (arguments.json()) {
        printJson(json);
    } else {
        show(result);
    }
    return result;
}

} // namespace sandboxd::client
