#include "daemon/service/store.hpp"

#include "common/json/codec.hpp"
#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "daemon/loop/log.hpp"

namespace sandboxd {

// These names are a stored format.
BOOST_DESCRIBE_STRUCT(ServiceManifest, (),
                      (id, command, policy, port, healthPath, secrets, transport, publish, runtimes, restart))
BOOST_DESCRIBE_STRUCT(ServiceDefinition, (),
                      (path, manifest, runtime, namedPolicy, policy, policyId, policyFiles, secrets))
BOOST_DESCRIBE_STRUCT(StoredService, (), (formatVersion, up, definition))

namespace {

StoredService readStored(const HostPath& file) {
    const Json json = parseJson(readFile(file, 16 << 20));
    if (!json.contains("formatVersion") || json["formatVersion"] != StoredService().formatVersion) {
        throw Error(file.native() + " is of a format that this release does not know", "upgrade sandboxd");
    }
    auto service = fromJson<StoredService>(json);
    if (service.definition.manifest.id != file.stem()) {
        throw Error(file.native() + " describes another service");
    }
    return service;
}

} // namespace

ServiceStore::ServiceStore(const HostPath& stateDirectory) : directory_(stateDirectory / "services") {
    ensureOwnDirectory(directory_);
}

std::vector<StoredService> ServiceStore::load() const {
    std::vector<StoredService> services;
    for (const auto& entry : std::filesystem::directory_iterator(directory_)) {
        try {
            if (entry.path().extension() == ".json") {
                services.push_back(readStored(entry.path()));
            } else if (std::error_code ignored; entry.path().native().ends_with(".json.new")) {
                std::filesystem::remove(entry.path(), ignored); // a save that a crash cut off
            }
        } catch (const Error& error) {
            log::warn("the service in {} is left out: {}", entry.path().native(), error.what());
        }
    }
    return services;
}

void ServiceStore::save(const StoredService& service) const {
    replaceFile(directory_ / (service.definition.manifest.id + ".json"), dumpJson(toJson(service), 2) + '\n');
}

} // namespace sandboxd
