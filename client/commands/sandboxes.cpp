// The commands for named sandboxes, but for `exec` and `cp`.

#include "client/commands/calls.hpp"
#include "client/commands/command_table.hpp"
#include "client/commands/follow.hpp"
#include "client/commands/logs.hpp"
#include "client/commands/run_options.hpp"
#include "client/commands/sandbox_tables.hpp"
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
        sayNotices(made.notices, arguments);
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
            .summary = "Create a named sandbox, whose files persist between commands",
            .details =
                "Run commands in the sandbox with exec. Its files and home stay on disk until rm, and it keeps the "
                "policy that it was created with. Values passed with -e are not stored: when a stopped sandbox starts "
                "again, they are read from the environment of that exec, or from the secrets folder.",
            .options = sandboxOptions(),
            .operands = {{.name = "NAME", .help = "Lower-case letters, digits and hyphens"}},
            .handler = createSandbox};
}

Command listCommand() {
    return {.name = "list", .summary = "List the named sandboxes", .handler = listSandboxes};
}

Command stopCommand() {
    return {
        .name = "stop",
        .summary = "Stop a named sandbox's processes, and keep its files",
        .details =
            "The processes get SIGTERM, and are killed after three seconds. The next exec starts the sandbox again.",
        .operands = {sandboxOperand(true)},
        .handler = [](const Arguments& arguments) {
            return forEachNamed(arguments, rpc::sandboxStop.name, Json::object(), "stopped");
        }};
}

Command removeCommand() {
    return {.name = "rm",
            .summary = "Remove a named sandbox and its files",
            .details = "Fails if the sandbox has pending changes or a running command, unless you pass --force.",
            .options = {{.name = "force", .letter = 'f', .help = "Kill running commands, and discard pending changes"}},
            .operands = {sandboxOperand(true)},
            .handler = [](const Arguments& arguments) {
                return forEachNamed(arguments, rpc::sandboxRemove.name, {{"force", arguments.has("force")}}, "removed");
            }};
}

Command forkCommand() {
    return {.name = "fork",
            .summary = "Make an independent copy of a named sandbox",
            .details = "Fails while a command is running in NAME. Background processes in NAME are stopped. The copy "
                       "has the same policy, files and pending changes, but does not inherit --publish or --out.",
            .operands = {sandboxOperand(), {.name = "NEW", .help = "The copy's name"}},
            .handler = forkSandbox};
}

Command logsCommand() {
    return {.name = "logs",
            .summary = "Show what a named sandbox's background processes wrote",
            .details = "The log contains what processes printed after the exec that started them had exited.",
            .options = {followOption()},
            .operands = {sandboxOperand()},
            .handler = [](const Arguments& arguments) {
                return showLog(arguments, rpc::sandboxLogs, arguments.required("NAME"));
            }};
}

} // namespace sandboxd::client
