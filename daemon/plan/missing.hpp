#pragma once

#include "common/evidence/record.hpp"
#include "daemon/plan/plan.hpp"
#include "daemon/plan/planned_root.hpp"

// What a command lacked inside, and the flag of `run` that would add it.
namespace sandboxd {

/// `--set KEY=VALUE`, quoted for a shell.
std::string setFlag(const std::string& setting);
/// The flag that mounts a host path read-only, by default at its own path.
std::string mountFlag(const HostPath& host, const std::optional<SandboxPath>& inside = {});

/// Given if the link, which has the same path inside, leads to something that only the host has.
std::optional<std::string> explainLink(const HostPath& link, const PlannedRoot& root, const OwnPaths& own,
                                       HostFiles& files);

/// For a command that failed: a line for each program, link or repository that it may have missed. It looks at the
/// host, within bounds.
std::vector<std::string> explainMissing(const Job& job, const Plan& plan, const evidence::Result& result,
                                        const OwnPaths& own, HostFiles& files);

/// The flags that would have let a denied call or a refused connection through, if any can. A name that they take out
/// of `syscalls.deny` is taken out here too, so that the flags for several calls can be given together.
std::optional<std::string> flagThatAllows(const evidence::Violation& violation, SyscallPolicy& syscalls);

} // namespace sandboxd
