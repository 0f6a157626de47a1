#include "daemon/definitions/job_loader.hpp"

#include "common/policy/toolchain_catalog.hpp"
#include "common/sys/error.hpp"
#include "daemon/plan/caller.hpp"

namespace sandboxd {
namespace {

LoadedPolicy loadAskedPolicy(const PolicyCatalog& catalog, const RunRequest& request) {
    const PolicyChanges changes{request.set, request.allow, request.home};
    if (request.inlinePolicy && request.policy) {
        throw Error("a policy is both named and given inline", "leave out one of the two");
    }
    const HostPath base = request.cwd.value_or("/");
    return request.inlinePolicy ? catalog.loadText(*request.inlinePolicy, base, changes)
                                : catalog.load(request.policy.value_or("default"), base, changes);
}

} // namespace

HostPath absoluteFor(const std::optional<HostPath>& cwd, const HostPath& path) {
    if (path.empty() || path.native().find('\0') != std::string::npos) {
        throw Error("a host path is empty, or holds a NUL byte");
    }
    HostPath absolute = cwd.value_or("") / path;
    if (!absolute.is_absolute()) {
        throw Error(path.native() + " is a relative path", "make it absolute, or give an absolute \"cwd\"");
    }
    return absolute;
}

Job loadJob(const PolicyCatalog& catalog, RunRequest request) {
    if (request.cwd) {
        request.cwd = absoluteFor(std::nullopt, *request.cwd);
    }
    for (MountRequest& mount : request.mounts) {
        mount.host = absoluteFor(request.cwd, mount.host);
    }
    if (request.out) {
        request.out = absoluteFor(request.cwd, *request.out);
    }
    LoadedPolicy loaded = loadAskedPolicy(catalog, request);
    std::optional<WorkloadManifest> workload;
    if (request.workload) {
        request.workload = absoluteFor(request.cwd, *request.workload);
        workload = loadWorkloadManifest(*request.workload);
        request.command.insert(request.command.begin(), workload->command.begin(), workload->command.end());
    }
    Job job = jobWith(std::move(loaded), std::move(request));
    job.workload = std::move(workload);
    if (const std::string named = job.request.policy.value_or("default"); !job.request.inlinePolicy) {
        addSavedHosts(job, isId(named) ? named : absoluteFor(job.request.cwd.value_or("/"), named).native());
    }
    return job;
}

void addSavedHosts(Job& job, std::optional<std::string> namedPolicy) {
    // A file counts by its path and not by its id, which a file that came with the project could copy.
    if (namedPolicy && !isId(*namedPolicy)) {
        namedPolicy = HostPath(*namedPolicy).lexically_normal().native();
    }
    job.namedPolicy = std::move(namedPolicy);
    if (!job.namedPolicy || job.policy().network.mode != NetworkMode::Allowlist) {
        return;
    }
    try {
        job.savedHosts = readSavedHosts();
        std::erase_if(job.savedHosts, [&](const SavedHost& saved) { return saved.policy != job.namedPolicy; });
    } catch (const Error& error) {
        job.loaded.warnings.push_back(std::string("no saved host applies: ") + error.what());
    }
}

Job jobWith(LoadedPolicy loaded, RunRequest request) {
    Job job{.loaded = std::move(loaded), .request = std::move(request)};
    if (job.policy().filesystem.toolchains == Toolchains::Caller || job.policy().filesystem.home) {
        job.toolchains = std::make_shared<const ToolchainCatalog>(loadToolchainCatalog());
    }
    keepCallerVariables(job);
    return job;
}

} // namespace sandboxd
