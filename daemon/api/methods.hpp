#pragma once

#include "common/rpc/daemon_messages.hpp"
#include "common/rpc/method.hpp"
#include "daemon/named/sandbox_registry.hpp"
#include "daemon/service/services.hpp"

namespace sandboxd {

class Caller;
class Dispatcher;

/// What the methods act on.
struct Api {
    const DaemonContext& context;
    CommandRegistry& commands;
    SandboxRegistry& sandboxes;
    Services& services;
    rpc::DaemonInfo identity;
    Clock::time_point started = Clock::now();
};

void bindRunMethods(Dispatcher& dispatcher, Api& api);
void bindSandboxMethods(Dispatcher& dispatcher, Api& api);
void bindServiceMethods(Dispatcher& dispatcher, Api& api);
void bindPolicyMethods(Dispatcher& dispatcher, Api& api);
void bindEgressMethods(Dispatcher& dispatcher, Api& api);
void bindDaemonMethods(Dispatcher& dispatcher, Api& api);

// What several of them share.

/// The one command of a named sandbox or a service, or a live one by its id. A name beats the start of an id.
std::shared_ptr<Command> findCommand(Api& api, const std::string& id);
/// A running sandbox: a named one, also by the id of its own record, or that of such a command.
std::shared_ptr<Sandbox> findSandbox(Api& api, const std::string& id);
/// One more command in a named sandbox, a service or a live run. A name beats the start of an id.
std::shared_ptr<Command> beginIn(Api& api, const std::string& id, CommandRequest request,
                                 std::vector<std::string> fileOperation = {});
/// For "last", the run that began last if it is live, and else the one that ended last: its id, or its sandbox's name.
/// It waits for one that is ending.
Task<std::string> resolveLast(Api& api, std::string id);
/// Cancels `work`, and throws, if the caller goes first.
Task<> whileCallerWaits(Caller& caller, Task<> work);
Task<rpc::ServiceLog> sendLog(OutputLog& log, rpc::ServiceLogsRequest request,
                              rpc::Notification<rpc::ServiceLog> notification, Caller& caller);

} // namespace sandboxd
