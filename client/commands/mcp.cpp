#include "client/commands/caller.hpp"
#include "client/commands/run_options.hpp"
#include "client/commands/table.hpp"
#include "client/mcp/server.hpp"

namespace sandboxd::client {
namespace {

int serveMcp(const Arguments& arguments) {
    mcp::serve({.socket = arguments.value("socket"),
                .policy = arguments.value("policy"),
                .project = arguments.value("project"),
                .name = arguments.value("name"),
                .callerEnvironment = callerEnvironment(),
                .umask = callerUmask(),
                .runtime = chosenRuntime(arguments)});
    return 0;
}

} // namespace

Command mcpCommand() {
    return {.name = "mcp",
            .summary = "Serve a sandbox to a model, over the Model Context Protocol",
            .details = "An MCP client starts it, and speaks to it on stdin and stdout. It has the tools exec, "
                       "read_file, write_file, list_files and diff, on one named sandbox under the policy \"dev\" or "
                       "that of -p. No tool can widen the policy, answer a network question or apply changes. Those "
                       "stay pending when it exits, and the same command goes on with them. A sandbox that --name "
                       "finds keeps its own policy, unless -p is given.",
            .options = {policyOption(),
                        {.name = "project",
                         .value = "DIR",
                         .help = "The project, in place of the current directory",
                         .completes = Completes::Directory},
                        {.name = "name",
                         .value = "NAME",
                         .help = "The sandbox, in place of one named after the project",
                         .completes = Completes::NamedSandbox}},
            .handler = serveMcp};
}

} // namespace sandboxd::client
