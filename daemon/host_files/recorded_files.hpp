#pragma once

#include "daemon/host_files/local_files.hpp"

#include <functional>

namespace sandboxd {

/// This machine's files, with a note of each question that was asked and its answer. Its calls block.
class RecordedFiles final : public HostFiles {
public:
    /// Each asks one question again, and tells whether the answer is the same.
    using Checks = std::vector<std::function<bool(HostFiles&)>>;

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

    /// In the order of the questions, since a later one may make sense only while the earlier answers hold.
    Checks takeChecks() { return std::move(checks_); }

private:
    template <typename Method, typename... Arguments>
    auto ask(Method method, const Arguments&... arguments);

    LocalFiles files_;
    Checks checks_;
};

} // namespace sandboxd
