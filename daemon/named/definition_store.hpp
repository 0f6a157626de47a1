#pragma once

#include "daemon/named/definition.hpp"

namespace sandboxd {

/// Every named sandbox, a file each in the state directory. Its calls block.
class DefinitionStore {
public:
    explicit DefinitionStore(const HostPath& stateDirectory);

    /// A file that cannot be read is logged, and left as it is.
    [[nodiscard]] std::vector<SandboxDefinition> load() const;
    /// Throws if the name has a file already.
    void add(const SandboxDefinition& definition) const;
    void replace(const SandboxDefinition& definition) const;
    void remove(const std::string& name) const;
    [[nodiscard]] HostPath logFile(const std::string& name) const { return directory_ / (name + ".log"); }

private:
    [[nodiscard]] HostPath fileOf(const std::string& name) const { return directory_ / (name + ".json"); }

    HostPath directory_;
};

} // namespace sandboxd
