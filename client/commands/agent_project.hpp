#pragma once

#include "client/agent/profile.hpp"
#include "client/connection/connection.hpp"
#include "common/rpc/run_messages.hpp"

// What there is for an agent before it starts: a project and a login.
namespace sandboxd::client {

inline constexpr const char* agentPolicy = "agent";

/// The plan of what the user typed, with nothing of a profile's.
rpc::PlanResult barePlan(Connection& daemon, const rpc::RunRequest& typed);

/// The daemon decides what the project is, and the plan shows it: the deepest mount that holds the current directory.
std::optional<HostPath> projectIn(const rpc::PlanResult& plan, const std::optional<HostPath>& cwd);

bool hasLogin(Connection& daemon, const AgentProfile& profile);

} // namespace sandboxd::client
