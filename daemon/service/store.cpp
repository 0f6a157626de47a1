#include "daemon/service/store.hpp"

#include "common/json/codec.hpp"
#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "daemon/definitions/stored_definitions.hpp"

namespace sandboxd {

// These names are a stored format.
BOOST_DESCRIBE_STRUCT(ServiceManifest, (),
                      (id, command, policy, port, healthPath, secrets, transport, publish, runtimes, restart))
BOOST_DESCRIBE_STRUCT(ServiceDefinition, (),
                      (path, manifest, runtime, namedPolicy, policy, policyId, policyFiles, secrets))
BOOST_DESCRIBE_STRUCT(StoredService, (), (formatVersion, up, definition))

ServiceStore::ServiceStore(const HostPath& stateDirectory) : directory_(stateDirectory / "services") {
    ensureOwnDirectory(directory_);
}

std::vector<StoredService> ServiceStore::load() const {
    std::vector<StoredService> services;
    readStoredDefinitions(directory_, "service", StoredService().formatVersion,
                          [&](const Json& json, const std::string& id) {
                              auto service = fromJson<StoredService>(json);
                              if (service.definition.manifest.id != id) {
                                  throw Error("it describes another service");
                              }
                              services.push_back(std::move(service));
                          });
    return services;
}

void ServiceStore::save(const StoredService& service) const {
    replaceFile(directory_ / (service.definition.manifest.id + ".json"), dumpJson(toJson(service), 2) + '\n');
}

} // namespace sandboxd
