#pragma once

#include "common/policy/catalog.hpp"
#include "common/policy/manifest.hpp"
#include "common/policy/saved_hosts.hpp"
#include "daemon/plan/request.hpp"

#include <memory>

namespace sandboxd {

struct ToolchainCatalog;

/// What was asked for, with the policy and the manifest already read.
struct Job {
    LoadedPolicy loaded;
    /// Host paths are absolute, and `command` is whole.
    RunRequest request;
    /// At most one of these. Its directory is `request.workload`.
    std::optional<WorkloadManifest> workload;
    std::optional<ServiceManifest> service;
    /// Given if the policy takes the caller's toolchains or keeps a home.
    std::shared_ptr<const ToolchainCatalog> toolchains;
    /// The id or the absolute path by which the user chose the policy, and what was saved for that, in any project.
    std::optional<std::string> namedPolicy;
    std::vector<SavedHost> savedHosts;

    [[nodiscard]] const Policy& policy() const { return loaded.policy; }
    bool operator==(const Job&) const = default;
};

} // namespace sandboxd
