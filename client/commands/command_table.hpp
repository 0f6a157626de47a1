#pragma once

#include "client/cli/command.hpp"

namespace sandboxd::client {

/// sandboxctl itself, with every command below it.
const Command& commandTable();

// Each is in the file of its name, or of its kind.
Command runCommand();
Command shellCommand();
Command agentCommand();
Command execCommand();
Command attachCommand();
Command createCommand();
Command listCommand();
Command stopCommand();
Command removeCommand();
Command forkCommand();
Command copyCommand();
Command logsCommand();
Command batchCommand();
Command planCommand();
Command killCommand();
Command serviceCommand();
Command statusCommand();
Command changesCommand();
Command evidenceCommand();
Command eventsCommand();
Command egressCommand();
Command homeCommand();
Command policyCommand();
Command doctorCommand();
Command appArmorCommand();
Command checkCommand();
Command mcpCommand();
Command completeCommand();

} // namespace sandboxd::client
