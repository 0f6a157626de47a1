#pragma once

#include "client/agent/profile.hpp"
#include "client/cli/arguments.hpp"
#include "client/connection/connection.hpp"
#include "common/rpc/run_messages.hpp"

// What there is for an agent before it starts: a project, a login, and all that `agent list` shows.
namespace sandboxd::client {

inline constexpr const char* agentPolicy = "agent";

/// The plan of what the user typed, with nothing of a profile's.
rpc::PlanResult barePlan(Connection& daemon, const rpc::RunRequest& typed);

/// The daemon decides what the project is, and the plan shows it: the deepest mount that holds the current directory.
std::optional<HostPath> projectIn(const rpc::PlanResult& plan, const std::optional<HostPath>& cwd);

bool hasLogin(Connection& daemon, const AgentProfile& profile);

int listAgents(const Arguments& arguments);

} // namespace sandboxd::client
