#pragma once

#include "common/policy/catalog.hpp"
#include "common/policy/manifest.hpp"
#include "daemon/plan/request.hpp"

namespace sandboxd {

/// What was asked for, with the policy and the manifest already read.
struct Job {
    LoadedPolicy loaded;
    /// Host paths are absolute, and `command` is whole.
    RunRequest request;
    /// At most one of these. Its directory is `request.workload`.
    std::optional<WorkloadManifest> workload;
    std::optional<ServiceManifest> service;

    [[nodiscard]] const Policy& policy() const { return loaded.policy; }
};

} // namespace sandboxd
