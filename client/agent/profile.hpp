#pragma once

#include "common/policy/policy.hpp"

#include <map>
#include <string>
#include <vector>

// What one coding agent needs, as its file in agents/ says it. docs/agents.md describes the keys.
namespace sandboxd::client {

/// What a profile adds: always, with one of its keys, or with a login.
struct AgentSettings {
    /// They come before the user's. "${NAME}" stands for that variable's value inside.
    std::vector<std::string> arguments;
    std::map<std::string, std::string> environment;
    std::vector<HostRule> hosts;
};

struct AgentApi {
    Credential credential;
    AgentSettings settings;
};

struct AgentLogin {
    SharedLogin shared;
    /// Where the agent waits for the browser.
    std::vector<std::uint16_t> ports;
    AgentSettings settings;
};

struct AgentProfile {
    /// The stem of its file.
    std::string name;
    HostPath file;
    std::string description;
    std::string program;
    /// The command that installs it, for messages.
    std::string install;
    AgentSettings settings;
    std::vector<std::string> yolo;
    std::map<std::string, std::string> homeFiles;
    /// Paths in the user's home.
    std::vector<std::string> instructions;
    std::vector<AgentApi> apis;
    std::optional<AgentLogin> login;
};

/// Of the user's profiles and the installed ones.
std::vector<std::string> agentNames();

/// Throws Error with a line for each fault.
AgentProfile loadAgentProfile(const std::string& name);

} // namespace sandboxd::client
