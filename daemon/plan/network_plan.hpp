#pragma once

#include "common/policy/policy.hpp"
#include "common/text/secret.hpp"
#include "daemon/plan/request.hpp"

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace sandboxd {

struct CredentialPlan {
    Credential credential;
    Secret key;
    /// Of its listener inside. With no `urlVariable` that is 0, but for an origin on loopback.
    std::uint16_t port = 0;
};

/// A file of authorities inside, which is given the sandbox's own after `roots`.
struct TrustFile {
    SandboxPath inside;
    bool forJava = false;
    std::string roots;
};

/// What an answer is saved for.
struct SaveScope {
    std::string policy;
    HostPath project;
};

/// All that a sandbox's egress goes by, the listeners on its own loopback, and those on the host's that lead to it.
struct NetworkPlan {
    std::string policyId;
    /// As it is applied.
    NetworkPolicy policy;
    /// What the user saved for this policy and project. Unlike `policy.hosts`, none is exempt from the address check.
    std::vector<HostRule> savedHosts;
    std::optional<SaveScope> saveScope;
    /// The daemon ends TLS itself for these, and for no others.
    std::vector<HostRule> readHosts;
    std::vector<TrustFile> trust;

    std::optional<std::uint16_t> proxyPort;
    std::vector<std::uint16_t> hostPorts;
    std::vector<CredentialPlan> credentials;
    std::vector<PortMapping> published;
};

} // namespace sandboxd
