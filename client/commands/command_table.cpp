#include "client/commands/command_table.hpp"

namespace sandboxd::client {

const Command& commandTable() {
    static const Command root{
        .name = "sandboxctl",
        .summary = "Run untrusted code under a short policy, and prove what was enforced",
        .details = "Start with \"sandboxctl doctor\", then \"sandboxctl run -- ls\". Every command takes --help.",
        .options = {{.name = "version", .help = "Show the version"}},
        .subcommands =
            {
                runCommand(),      shellCommand(),  agentCommand(),    execCommand(),   attachCommand(),
                batchCommand(),    planCommand(),   killCommand(),     createCommand(), listCommand(),
                stopCommand(),     removeCommand(), forkCommand(),     copyCommand(),   logsCommand(),
                serviceCommand(),  statusCommand(), changesCommand(),  eventsCommand(), egressCommand(),
                homeCommand(),     policyCommand(), evidenceCommand(), doctorCommand(), checkCommand(),
                appArmorCommand(), mcpCommand(),    completeCommand(),
            },
    };
    return root;
}

} // namespace sandboxd::client
