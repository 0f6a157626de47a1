#pragma once

#include "client/output/table.hpp"
#include "common/rpc/changes_messages.hpp"
#include "common/rpc/daemon_messages.hpp"

// The tables that `status` shares with the commands that list one kind of thing.
namespace sandboxd::client {

Table serviceTable(const std::vector<rpc::ServiceInfo>& services);
Table sandboxTable(const std::vector<rpc::SandboxInfo>& sandboxes);
Table runTable(const std::vector<rpc::RunInfo>& runs);
Table pendingTable(const std::vector<rpc::PendingChanges>& pending);

} // namespace sandboxd::client
