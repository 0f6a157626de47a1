#include "client/commands/calls.hpp"
#include "client/commands/command_table.hpp"
#include "client/commands/follow.hpp"
#include "client/commands/run_options.hpp"

namespace sandboxd::client {
namespace {

int runAsAsked(std::string_view method, const Json& params, const Arguments& arguments) {
    Connection daemon = daemonOf(arguments);
    return arguments.has("detach") ? startDetached(daemon, method, params, arguments)
                                   : follow(daemon, method, params, arguments).exitCode;
}

} // namespace

Command runCommand() {
    return {.name = "run",
            .summary = "Run a command in a new sandbox",
            .details =
                "Streams, signals and the exit code behave as if the command ran directly. Without -p the policy is "
                "\"default\": no network, and the current directory read-only. With --workload, the arguments after -- "
                "are appended to the manifest's. With --json, the command's output is included in the JSON result.",
            .options = runOptions(),
            .trailing = "-- CMD...",
            .handler =
                [](const Arguments& arguments) {
                    return runAsAsked(rpc::run.name, toJson(runRequestFrom(arguments)), arguments);
                },
            .exitsAsWorkload = true};
}

Command execCommand() {
    std::vector<Option> options = commandOptions();
    options.push_back(detachOption());
    return {.name = "exec",
            .summary = "Run a command in an existing sandbox",
            .details =
                "The command shares the sandbox's system call filter, limits and user, and gets its own record. A "
                "stopped named sandbox is started first. Background processes keep running after the command exits.",
            .options = std::move(options),
            .operands = {{.name = "ID",
                          .help = "A named sandbox, a service or a run",
                          .completes = Completes::LiveSandbox}},
            .trailing = "-- CMD...",
            .handler =
                [](const Arguments& arguments) {
                    return runAsAsked(rpc::exec.name, toJson(execRequestFrom(arguments)), arguments);
                },
            .exitsAsWorkload = true};
}

Command attachCommand() {
    std::vector<Option> options = commandOptions();
    std::erase_if(options, [](const Option& option) { return option.name != "quiet" && option.name != "evidence"; });
    options.push_back(detachKeyOption());
    return {.name = "attach",
            .summary = "Attach to a command that was started with -d",
            .details = "Replays the command's recent output, then follows it and exits with its exit code. To detach, "
                       "press Ctrl-\\ or close the terminal: attach exits 0, and the command keeps running.",
            .options = std::move(options),
            .operands = {{.name = "ID",
                          .help = "A detached run, or a named sandbox to pick its newest detached command",
                          .completes = Completes::LiveRun}},
            .handler =
                [](const Arguments& arguments) {
                    const rpc::AttachRequest request{arguments.required("ID"), rpc::Io::Descriptors};
                    return runAsAsked(rpc::attach.name, toJson(request), arguments);
                },
            .exitsAsWorkload = true};
}

} // namespace sandboxd::client
