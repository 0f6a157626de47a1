#include "daemon/sandbox/job_loader.hpp"

#include "common/sys/error.hpp"

namespace sandboxd {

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
    Job job{.loaded = catalog.load(request.policy.value_or("default"), request.cwd.value_or("/"))};
    if (request.workload) {
        request.workload = absoluteFor(request.cwd, *request.workload);
        job.workload = loadWorkloadManifest(*request.workload);
        request.command.insert(request.command.begin(), job.workload->command.begin(), job.workload->command.end());
    }
    job.request = std::move(request);
    return job;
}

} // namespace sandboxd
