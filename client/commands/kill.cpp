#include "client/commands/calls.hpp"
#include "client/commands/command_table.hpp"

namespace sandboxd::client {
namespace {

int killRun(const Arguments& arguments) {
    report(arguments, rpc::runKill, {arguments.required("ID")},
           [](const rpc::Id& run) { printLine("killed " + run.id); });
    return 0;
}

} // namespace

Command killCommand() {
    return {.name = "kill",
            .summary = "Kill a run or a named sandbox immediately",
            .details = "Returns once every process in the sandbox has exited.",
            .operands = {{.name = "ID",
                          .help = "A run, as status lists it, or a sandbox's name",
                          .completes = Completes::LiveRun}},
            .handler = killRun};
}

} // namespace sandboxd::client
