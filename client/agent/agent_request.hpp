#pragma once

#include "client/agent/profile.hpp"
#include "common/rpc/run_messages.hpp"

// From a profile to a request. All that a profile adds is a change to the policy, so `plan` and the evidence show it.
namespace sandboxd::client {

struct AgentStart {
    HostPath project;
    HostPath program;
    /// With none, the agent logs in.
    std::vector<AgentApi> apis;
    bool yolo = false;
    bool inPlace = false;
};

/// The request's own, or one like "claude-shop-3fa2c1d07b19". Of `start` it needs only the project and `inPlace`.
std::string agentSandboxName(const AgentProfile& profile, const AgentStart& start, const rpc::RunRequest& request);

/// `request` is what the user typed, and its `command` the agent's arguments. The user's own --set wins.
rpc::RunRequest agentRequest(const AgentProfile& profile, const AgentStart& start, rpc::RunRequest request);

} // namespace sandboxd::client
