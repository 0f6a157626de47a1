#pragma once

#include "client/agent/profile.hpp"

// Which keys an agent gets, and where they go.
namespace sandboxd::client {

struct ApiOptions {
    /// Only the API whose key is in this variable.
    std::optional<std::string> key;
    std::optional<std::string> baseUrl;
    /// No API at all.
    bool login = false;
    /// Nothing will start, so nothing is asked or remembered.
    bool dryRun = false;
};

/// Those whose key is in the environment or in the secrets folder. Of several with one `urlVariable`, the first.
std::vector<AgentApi> apisWithKeys(const AgentProfile& profile, const std::optional<std::string>& only = {});

/// Each has the URL that its key is to go to. It asks before it takes one from the environment, and throws Error
/// without a yes.
std::vector<AgentApi> chooseApis(const AgentProfile& profile, const ApiOptions& options,
                                 std::vector<std::string>& notices);

} // namespace sandboxd::client
