#include "client/commands/calls.hpp"
#include "client/commands/table.hpp"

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
            .summary = "End a run, or stop a named sandbox at once",
            .details = "It returns when every process of the sandbox is gone.",
            .operands = {{.name = "ID",
                          .help = "A run, as status lists it, or a sandbox's name",
                          .completes = Completes::LiveRun}},
            .handler = killRun};
}

} // namespace sandboxd::client
