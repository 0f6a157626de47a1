#pragma once

#include "daemon/plan/job.hpp"

namespace sandboxd {

/// Reads the policy and the workload's manifest that a request names. Blocks, and throws Error.
Job loadJob(const PolicyCatalog& catalog, RunRequest request);

/// For a policy that is read already, and a request that `loadJob` once returned. Blocks, and throws Error.
Job jobWith(LoadedPolicy loaded, RunRequest request);

/// Gives the job what was saved for the policy that the user chose. A file that cannot be read gives a warning.
void addSavedHosts(Job& job, std::optional<std::string> namedPolicy);

/// `path` as the caller in `cwd` means it.
HostPath absoluteFor(const std::optional<HostPath>& cwd, const HostPath& path);

} // namespace sandboxd
