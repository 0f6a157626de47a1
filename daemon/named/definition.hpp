#pragma once

#include "daemon/definitions/stored_secret.hpp"
#include "daemon/sandbox/planned_job.hpp"

namespace sandboxd {

/// What a named sandbox is, fixed when it is created: later edits of its policy's file change nothing.
/// It holds no secret.
struct SandboxDefinition {
    std::string name;
    std::string created;
    /// The whole policy, as JSON.
    std::string policy;
    std::string policyId;
    std::vector<HostPath> policyFiles;
    /// With no command. Its `environment` has only values too short to be secrets.
    RunRequest request;
    /// The variables that it was given, and cannot start without again.
    std::vector<std::string> secrets;
    /// As in `Job`.
    std::optional<std::string> namedPolicy;
};

/// Throws Error.
void requireSandboxName(const std::string& name);

/// The request as a named sandbox takes it. Throws Error for what cannot be one.
RunRequest sandboxRequest(RunRequest request);

/// Reads what `sandboxRequest` returned. A secret that the caller lacks may be a stored one. Blocks.
Job firstJobOf(const PolicyCatalog& catalog, RunRequest request);

/// From the plan of its first start.
SandboxDefinition defineSandbox(const PlannedJob& first);

/// Throws Error unless `next` would find the files that `present` left: it has the same project and kept home.
void requireSameFiles(const SandboxDefinition& present, const SandboxDefinition& next);

/// Whether a command would meet the same sandbox under both, but for the caller's settings and variables.
bool grantsTheSame(const SandboxDefinition& left, const SandboxDefinition& right);

/// For a later start, whose secrets come from `command` or are stored ones. Blocks, and throws Error for one that is
/// missing.
Job jobOf(const SandboxDefinition& definition, const CommandRequest& command);

} // namespace sandboxd
