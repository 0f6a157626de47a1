#pragma once

#include "daemon/plan/host.hpp"

#include <unordered_map>

namespace sandboxd {

/// This machine's files, for one plan: it remembers what it has seen. Its calls block.
class LocalFiles final : public HostFiles {
public:
    HostFile inspect(const HostPath& path) override;
    std::vector<DirectoryEntry> list(const HostPath& directory, std::size_t limit) override;
    PatternMatches search(const HostPath& top, const std::vector<std::string>& patterns) override;
    std::string linkTarget(const HostPath& link) override;
    std::string contents(const HostPath& file) override;
    int accessError(const HostPath& directory, Access access) override;
    int listenError(std::uint16_t loopbackPort) override;
    std::vector<MountEntry> mounts() override;
    Repository repository(const HostPath& project) override;
    std::optional<GitDirectory> gitDirectory(const HostPath& workTree) override;
    std::optional<GitSettings> gitSettings(const std::string& config, const HostPath& home,
                                           const HostPath& directory) override;
    std::map<std::string, StandIn> tracked(const GitDirectory& directory, const std::vector<std::string>& paths,
                                           const HostPath& stateDirectory) override;

private:
    struct Node {
        FileKind kind = FileKind::Missing;
        int error = 0;
        FileIdentity identity;
        bool own = false;
        bool executable = false;
    };

    /// Without following a link.
    const Node& look(const std::string& path);

    std::unordered_map<std::string, Node> seen_;
};

} // namespace sandboxd
