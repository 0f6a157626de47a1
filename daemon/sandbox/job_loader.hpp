#pragma once

#include "daemon/plan/job.hpp"

namespace sandboxd {

/// Reads the policy and the workload's manifest that a request names. Blocks, and throws Error.
Job loadJob(const PolicyCatalog& catalog, RunRequest request);

/// For a policy that is read already, and a request that `loadJob` once returned. Blocks, and throws Error.
Job jobWith(LoadedPolicy loaded, RunRequest request);

/// `path` as the caller in `cwd` means it.
HostPath absoluteFor(const std::optional<HostPath>& cwd, const HostPath& path);

} // namespace sandboxd
