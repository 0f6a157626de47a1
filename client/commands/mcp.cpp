#include "client/commands/caller.hpp"
#include "client/commands/command_table.hpp"
#include "client/commands/run_options.hpp"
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
            .details = "An MCP client starts this command, and talks to it on stdin and stdout. The tools exec, "
                       "read_file, write_file, list_files and diff all work in one named sandbox, under the policy "
                       "\"dev\" unless you pass -p. No tool can widen the policy, answer a network question or apply "
                       "changes. Changes stay pending when the server exits, and its next start continues from them. "
                       "If --name names an existing sandbox, that sandbox keeps its own policy unless you pass -p.",
            .options = {policyOption(),
                        {.name = "project",
                         .value = "DIR",
                         .help = "The project directory (default: the current directory)",
                         .completes = Completes::Directory},
                        {.name = "name",
                         .value = "NAME",
                         .help = "The sandbox's name (default: derived from the project)",
                         .completes = Completes::NamedSandbox}},
            .handler = serveMcp};
}

} // namespace sandboxd::client
