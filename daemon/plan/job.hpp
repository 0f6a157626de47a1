#pragma once

#include "common/policy/catalog.hpp"
#include "common/policy/manifest.hpp"
#include "common/rpc/run_messages.hpp"

namespace sandboxd {

/// What was asked for, with the policy and the manifest already read.
struct Job {
    LoadedPolicy loaded;
    /// Host paths are absolute, and `command` is whole.
    rpc::RunRequest request;
    /// At most one of these. Its directory is `request.workload`.
    std::optional<WorkloadManifest> workload;
    std::optional<ServiceManifest> service;

    [[nodiscard]] const Policy& policy() const { return loaded.policy; }
};

} // namespace sandboxd
