#include "client/commands/logs.hpp"

#include "client/commands/calls.hpp"

namespace sandboxd::client {

Option followOption() {
    return {.name = "follow", .letter = 'f', .help = "Keep printing new output until the sandbox stops"};
}

int showLog(const Arguments& arguments, rpc::Method<rpc::ServiceLogsRequest, rpc::ServiceLog> method,
            const std::string& id) {
    const auto show = [&](const Json& log) {
        if (arguments.json()) {
            printJson(log, -1);
        } else {
            printContent(fromJson<rpc::ServiceLog>(log).text);
        }
    };
    const rpc::ServiceLogsRequest request{.id = id, .follow = arguments.has("follow")};
    show(daemonOf(arguments).call(method.name, toJson(request), [&](const Message& message) { show(message.body); }));
    return 0;
}

} // namespace sandboxd::client
