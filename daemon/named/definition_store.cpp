#include "daemon/named/definition_store.hpp"

#include "common/json/codec.hpp"
#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "daemon/definitions/stored_definitions.hpp"

#include <unistd.h>

namespace sandboxd {
namespace stored {

// These names are a stored format.

struct Mount {
    MountMode mode = MountMode::ReadOnly;
    HostPath host;
    std::optional<SandboxPath> inside;
};
BOOST_DESCRIBE_STRUCT(Mount, (), (mode, host, inside))

struct Port {
    std::uint16_t host = 0;
    std::uint16_t inside = 0;
};
BOOST_DESCRIBE_STRUCT(Port, (), (host, inside))

struct Sandbox {
    unsigned formatVersion = 1;
    std::string name;
    std::string created;
    std::string policy;
    std::string policyId;
    std::vector<HostPath> policyFiles;
    Runtime runtime = Runtime::Native;
    std::optional<HostPath> cwd;
    std::optional<HostPath> project;
    std::optional<std::string> workdir;
    std::vector<Mount> mounts;
    std::optional<HostPath> out;
    std::vector<Port> ports;
    std::optional<std::uint64_t> timeoutSeconds;
    std::vector<std::string> environment;
    std::vector<std::string> secrets;
    std::optional<std::uint32_t> umask;
    std::map<std::string, std::string> callerVariables;
    std::optional<std::string> namedPolicy;
};
BOOST_DESCRIBE_STRUCT(Sandbox, (),
                      (formatVersion, name, created, policy, policyId, policyFiles, runtime, cwd, project, workdir,
                       mounts, out, ports, timeoutSeconds, environment, secrets, umask, callerVariables, namedPolicy))

} // namespace stored

namespace {

stored::Sandbox toStored(const SandboxDefinition& definition) {
    const RunRequest& request = definition.request;
    stored::Sandbox file{.name = definition.name,
                         .created = definition.created,
                         .policy = definition.policy,
                         .policyId = definition.policyId,
                         .policyFiles = definition.policyFiles,
                         .runtime = request.runtime,
                         .cwd = request.cwd,
                         .project = request.caller.project,
                         .workdir = request.workdir,
                         .out = request.out,
                         .timeoutSeconds = request.timeoutSeconds,
                         .environment = request.environment,
                         .secrets = definition.secrets,
                         .umask = request.caller.umask,
                         .callerVariables = request.caller.variables,
                         .namedPolicy = definition.namedPolicy};
    for (const MountRequest& mount : request.mounts) {
        file.mounts.push_back({mount.mode, mount.host, mount.inside});
    }
    for (const std::uint16_t port : request.publish) {
        file.ports.push_back({port, port});
    }
    for (const PortMapping port : request.publishAs) {
        file.ports.push_back({port.host, port.inside});
    }
    return file;
}

SandboxDefinition fromStored(const stored::Sandbox& file) {
    RunRequest request;
    request.runtime = file.runtime;
    request.cwd = file.cwd;
    request.workdir = file.workdir;
    request.out = file.out;
    request.timeoutSeconds = file.timeoutSeconds;
    request.environment = file.environment;
    request.caller = {.umask = file.umask, .variables = file.callerVariables, .project = file.project};
    for (const stored::Mount& mount : file.mounts) {
        request.mounts.push_back({mount.mode, mount.host, mount.inside});
    }
    for (const stored::Port port : file.ports) {
        request.publishAs.push_back({port.host, port.inside});
    }
    return {file.name,        file.created,       file.policy,  file.policyId,
            file.policyFiles, std::move(request), file.secrets, file.namedPolicy};
}

} // namespace

DefinitionStore::DefinitionStore(const HostPath& stateDirectory) : directory_(stateDirectory / "sandboxes") {
    ensureOwnDirectory(directory_);
}

std::vector<SandboxDefinition> DefinitionStore::load() const {
    std::vector<SandboxDefinition> definitions;
    readStoredDefinitions(directory_, "sandbox", stored::Sandbox().formatVersion,
                          [&](const Json& json, const std::string& name) {
                              const auto file = fromJson<stored::Sandbox>(json);
                              if (file.name != name) {
                                  throw Error("it describes another sandbox");
                              }
                              definitions.push_back(fromStored(file));
                          });
    return definitions;
}

void DefinitionStore::add(const SandboxDefinition& definition) const {
    const HostPath file = fileOf(definition.name);
    if (::access(file.c_str(), F_OK) == 0) {
        throw Error(file.native() + " holds a sandbox of that name, which could not be read",
                    "the daemon's log says why; choose another name");
    }
    replace(definition);
}

void DefinitionStore::replace(const SandboxDefinition& definition) const {
    replaceFile(fileOf(definition.name), dumpJson(toJson(toStored(definition)), 2) + '\n');
}

void DefinitionStore::remove(const std::string& name) const {
    if (::unlink(fileOf(name).c_str()) < 0 && errno != ENOENT) {
        throwErrno("remove", fileOf(name).native());
    }
}

} // namespace sandboxd
