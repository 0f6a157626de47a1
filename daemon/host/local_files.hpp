#pragma once

#include "daemon/plan/host.hpp"

#include <unordered_map>

namespace sandboxd {

/// This machine's files, for one plan: it remembers what it has seen. Its calls block.
class LocalFiles final : public HostFiles {
public:
    HostFile inspect(const HostPath& path) override;
    std::vector<DirectoryEntry> list(const HostPath& directory, std::size_t limit) override;
    std::vector<HostPath> matching(const char* pattern) override;
    std::string linkTarget(const HostPath& link) override;
    std::string contents(const HostPath& file) override;
    int accessError(const HostPath& directory, Access access) override;
    int listenError(std::uint16_t loopbackPort) override;
    std::vector<HostMount> mounts() override;
    Repository repository(const HostPath& project) override;

private:
    struct Node {
        FileKind kind = FileKind::Missing;
        int error = 0;
        FileIdentity identity;
        bool own = false;
    };

    /// Without following a link.
    const Node& look(const std::string& path);

    std::unordered_map<std::string, Node> seen_;
};

} // namespace sandboxd
