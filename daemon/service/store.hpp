#pragma once

#include "daemon/service/definition.hpp"

namespace sandboxd {

struct StoredService {
    unsigned formatVersion = 1;
    /// Whether it is to be started with the daemon.
    bool up = false;
    ServiceDefinition definition;
};

/// Every service seen so far, a file each in the state directory. It holds no secret. Its calls block.
class ServiceStore {
public:
    explicit ServiceStore(const HostPath& stateDirectory);

    /// A file that cannot be read is logged, and left as it is.
    [[nodiscard]] std::vector<StoredService> load() const;
    void save(const StoredService& service) const;
    [[nodiscard]] HostPath logFile(const std::string& id) const { return directory_ / (id + ".log"); }

private:
    HostPath directory_;
};

} // namespace sandboxd
