#include "daemon/named/definition_store.hpp"

#include "common/json/codec.hpp"
#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "daemon/loop/log.hpp"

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

SandboxDefinition readDefinition(const HostPath& path) {
    const Json json = parseJson(readFile(path, 16 << 20));
    if (!json.contains("formatVersion") || json["formatVersion"] != stored::Sandbox().formatVersion) {
        throw Error("it is of a format that this release does not know", "upgrade sandboxd");
    }
    const auto file = fromJson<stored::Sandbox>(json);
    if (file.name != path.stem()) {
        throw Error("it describes another sandbox");
    }
    return fromStored(file);
}

} // namespace

DefinitionStore::DefinitionStore(const HostPath& stateDirectory) : directory_(stateDirectory / "sandboxes") {
    ensureOwnDirectory(directory_);
}

std::vector<SandboxDefinition> DefinitionStore::load() const {
    std::vector<SandboxDefinition> definitions;
    for (const auto& entry : std::filesystem::directory_iterator(directory_)) {
        try {
            if (entry.path().extension() == ".json") {
                definitions.push_back(readDefinition(entry.path()));
            } else if (std::error_code ignored; entry.path().native().ends_with(".json.new")) {
                std::filesystem::remove(entry.path(), ignored); // a save that a crash cut off
            }
        } catch (const Error& error) {
            log::warn("the sandbox in {} is left out: {}", entry.path().native(), error.what());
        }
    }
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
