#include "daemon/service/definition.hpp"

#include "common/document/document_file.hpp"
#include "common/sys/error.hpp"
#include "common/sys/user_paths.hpp"
#include "daemon/definitions/job_loader.hpp"

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>
#include <fmt/format.h>

namespace sandboxd {

HostPath findServiceDirectory(const ServiceUpRequest& request, const std::optional<HostPath>& known) {
    const bool couldBeId = isId(request.service);
    std::vector<HostPath> candidates;
    if (request.cwd || !couldBeId) {
        candidates.push_back(absoluteFor(request.cwd, request.service));
    }
    if (known) {
        candidates.push_back(*known);
    }
    if (couldBeId) {
        candidates.push_back(user_paths::services() / request.service);
    }
    std::error_code failure;
    for (const HostPath& candidate : candidates) {
        if (boost::iequals(candidate.stem().native(), "service") &&
            std::filesystem::is_regular_file(candidate, failure)) {
            return std::filesystem::canonical(candidate.parent_path());
        }
        if (std::filesystem::is_directory(candidate, failure) &&
            (!couldBeId || document::findManifest(candidate, "service"))) {
            return std::filesystem::canonical(candidate);
        }
    }
    throw Error(fmt::format("there is no service \"{}\"", request.service),
                fmt::format("name a directory that has a service.yaml, an id from `sandboxctl service list`, or a "
                            "folder in {}",
                            user_paths::services().native()));
}

LoadedPolicy loadServicePolicy(const PolicyCatalog& catalog, const ServiceManifest& manifest,
                               const std::optional<std::string>& named) {
    if (named) {
        return catalog.load(*named, "/");
    }
    const std::string picked = manifest.policy.value_or("default");
    const auto refuse = [&](const char* why) {
        throw Error(fmt::format("service \"{}\" picks the policy {}, which {}; a manifest may have come with the code, "
                                "and cannot do that by itself",
                                manifest.id, picked, why),
                    "read that policy, and if you agree name it with -p");
    };
    if (!isId(picked)) {
        refuse("is a file");
    }
    LoadedPolicy loaded = catalog.loadId(
        picked, {.set = {"filesystem.toolchains=none", "filesystem.home=none", "process.callerSettings=false"}});
    std::erase(loaded.policy.process.allowedEnvironment, anyVariable);
    if (!loaded.policy.filesystem.mounts.empty() || loaded.policy.filesystem.root != RootKind::Ephemeral) {
        refuse("mounts host paths");
    }
    return loaded;
}

Variables gatherSecrets(const ServiceManifest& manifest, const Policy& policy, const Variables& given) {
    std::vector<std::string> names = manifest.secrets;
    std::erase_if(names, [&](const std::string& name) {
        return std::ranges::count(policy.process.allowedEnvironment, name) == 0;
    });
    std::ranges::transform(policy.network.credentials, std::back_inserter(names), &Credential::secret);
    return findSecrets(names, given);
}

Job jobOf(const ServiceDefinition& definition, const Variables& given) {
    Job job = jobWith(
        {policyFromText(definition.policy, "the policy of service " + definition.manifest.id), definition.policyFiles},
        {});
    job.service = definition.manifest;
    job.request.command = definition.manifest.command;
    job.request.environment = definition.manifest.secrets;
    job.request.callerEnvironment = gatherSecrets(definition.manifest, job.policy(), given);
    job.request.workload = definition.path;
    job.request.runtime = definition.runtime;
    addSavedHosts(job, definition.namedPolicy);
    return job;
}

} // namespace sandboxd
