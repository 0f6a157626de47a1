#pragma once

#include "daemon/definitions/stored_secret.hpp"
#include "daemon/plan/job.hpp"
#include "daemon/service/service_info.hpp"

// What a service is, fixed when it is brought up: later edits of its manifest or policy wait for the next `up`.
// All of these calls block, and throw Error.
namespace sandboxd {

struct ServiceDefinition {
    HostPath path;
    ServiceManifest manifest;
    Runtime runtime = Runtime::Native;
    /// What the caller named with -p: an id, or an absolute path.
    std::optional<std::string> namedPolicy;
    /// The whole policy, as JSON.
    std::string policy;
    std::string policyId;
    std::vector<HostPath> policyFiles;
    /// The names of the secrets that it was given, and cannot start without again.
    std::vector<std::string> secrets;

    bool operator==(const ServiceDefinition&) const = default;
};

/// The directory that `service up` means. `known` is that of the service of this id, if one was seen before.
HostPath findServiceDirectory(const ServiceUpRequest& request, const std::optional<HostPath>& known);

/// The policy that the caller named or, within what a hostile manifest may pick, the manifest's.
LoadedPolicy loadServicePolicy(const PolicyCatalog& catalog, const ServiceManifest& manifest,
                               const std::optional<std::string>& named);

/// The secrets that it asks for and may have: from `given`, or else from the user's stored secrets.
Variables gatherSecrets(const ServiceManifest& manifest, const Policy& policy, const Variables& given);

Job jobOf(const ServiceDefinition& definition, const Variables& given);

} // namespace sandboxd
