// The commands for named sandboxes, but for `exec` and `cp`.

#include "client/commands/calls.hpp"
#include "client/commands/logs.hpp"
#include "client/commands/run_options.hpp"
#include "client/commands/sandbox_tables.hpp"
#include "client/commands/table.hpp"
#include "common/rpc/sandbox_methods.hpp"

#include <algorithm>
#include <fmt/format.h>

namespace sandboxd::client {
namespace {

Operand sandboxOperand(bool repeats = false) {
    return {.name = "NAME", .help = "A named sandbox", .repeats = repeats, .completes = Completes::NamedSandbox};
}

int createSandbox(const Arguments& arguments) {
    rpc::RunRequest request = runRequestFrom(arguments);
    request.name = arguments.required("NAME");
    report(arguments, rpc::sandboxCreate, request, [&](const rpc::SandboxResult& made) {
        if (!arguments.has("quiet")) {
            std::ranges::for_each(made.notices, say);
        }
        printLine(fmt::format("created {} under {}", made.sandbox.name, made.sandbox.policy));
    });
    return 0;
}

int listSandboxes(const Arguments& arguments) {
    report(arguments, rpc::sandboxList, {}, [](const rpc::SandboxList& list) {
        if (list.sandboxes.empty()) {
            printLine("There are no named sandboxes. Make one with: sandboxctl create NAME -p dev");
        }
        sandboxTable(list.sandboxes).print();
    });
    return 0;
}

/// One that fails does not keep the others from their turn.
int forEachNamed(const Arguments& arguments, std::string_view method, Json params, std::string_view done) {
    Connection daemon = daemonOf(arguments);
    Json all{{"sandboxes", Json::array()}, {"notices", Json::array()}, {"errors", Json::array()}};
    for (const std::string& name : arguments.values("NAME")) {
        try {
            params["id"] = toJson(name);
            const Json json = daemon.call(method, params);
            all["sandboxes"].push_back(json["sandbox"]);
            all["notices"].insert(all["notices"].end(), json["notices"].begin(), json["notices"].end());
            if (!arguments.json()) {
                std::ranges::for_each(fromJson<rpc::SandboxResult>(json).notices, say);
                printLine(fmt::format("{} {}", done, name));
            }
        } catch (const CallFailed& failure) {
            all["errors"].push_back(toJson(std::string(failure.what())));
            sayError(failure.what());
        }
    }
    if (arguments.json()) {
        printJson(all);
    }
    return all["errors"].empty() ? 0 : 1;
}

int forkSandbox(const Arguments& arguments) {
    const std::string name = arguments.required("NAME");
    report(arguments, rpc::sandboxFork, {name, arguments.required("NEW")}, [&](const rpc::SandboxResult& made) {
        std::ranges::for_each(made.notices, say);
        printLine(fmt::format("forked {} as {}", name, made.sandbox.name));
    });
    return 0;
}

} // namespace

Command createCommand() {
    return {.name = "create",
            .summary = "Make a named sandbox, whose files last",
            .details = "Run commands in it with exec. Its files and its home are kept on disk until rm, and it keeps "
                       "the policy that it was created with. The values of -e are not stored: after a stop they come "
                       "from the next exec's environment, or from the secrets folder.",
            .options = sandboxOptions(),
            .operands = {{.name = "NAME", .help = "Lower-case letters, digits and hyphens"}},
            .handler = createSandbox};
}

Command listCommand() {
    return {.name = "list", .summary = "List the named sandboxes", .handler = listSandboxes};
}

Command stopCommand() {
    return {.name = "stop",
            .summary = "End a named sandbox's processes, and keep its files",
            .details = "They get SIGTERM, and three seconds to leave. The next exec starts the sandbox again.",
            .operands = {sandboxOperand(true)},
            .handler = [](const Arguments& arguments) {
                return forEachNamed(arguments, rpc::sandboxStop.name, Json::object(), "stopped");
            }};
}

Command removeCommand() {
    return {.name = "rm",
            .summary = "Remove a named sandbox and its files",
            .details = "It refuses one that has pending changes, or in which a command is running.",
            .options = {{.name = "force", .letter = 'f', .help = "End its commands, and lose its pending changes"}},
            .operands = {sandboxOperand(true)},
            .handler = [](const Arguments& arguments) {
                return forEachNamed(arguments, rpc::sandboxRemove.name, {{"force", arguments.has("force")}}, "removed");
            }};
}

Command forkCommand() {
    return {.name = "fork",
            .summary = "Make an independent copy of a named sandbox",
            .details = "It refuses while a command runs in NAME, and stops NAME's background processes. The copy has "
                       "the same policy, files and pending changes, but no --publish and no --out.",
            .operands = {sandboxOperand(), {.name = "NEW", .help = "The copy's name"}},
            .handler = forkSandbox};
}

Command logsCommand() {
    return {.name = "logs",
            .summary = "Show what a named sandbox's background processes wrote",
            .details = "It is the output that came after the exec that started them had ended.",
            .options = {followOption()},
            .operands = {sandboxOperand()},
            .handler = [](const Arguments& arguments) {
                return showLog(arguments, rpc::sandboxLogs, arguments.required("NAME"));
            }};
}

} // namespace sandboxd::client
