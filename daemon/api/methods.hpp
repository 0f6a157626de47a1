#pragma once

#include "common/rpc/daemon_messages.hpp"
#include "daemon/service/services.hpp"

namespace sandboxd {

class Dispatcher;

/// What the methods act on.
struct Api {
    const DaemonContext& context;
    Lives& lives;
    Services& services;
    rpc::DaemonInfo identity;
    Clock::time_point started = Clock::now();
};

void bindRunMethods(Dispatcher& dispatcher, Api& api);
void bindServiceMethods(Dispatcher& dispatcher, Api& api);
void bindPolicyMethods(Dispatcher& dispatcher, Api& api);
void bindDaemonMethods(Dispatcher& dispatcher, Api& api);

} // namespace sandboxd
