#pragma once

#include "daemon/plan/host.hpp"

// The planner's questions about git, as `HostFiles` has them. They block.
namespace sandboxd {

std::optional<GitDirectory> findGitDirectory(const HostPath& workTree);
std::vector<HostPath> findAlternates(const HostPath& workTree);
std::optional<GitSettings> readGitSettings(const std::string& config, const HostPath& home, const HostPath& directory);
std::map<std::string, StandIn> readTrackedFiles(const GitDirectory& directory, const std::vector<std::string>& paths,
                                                const HostPath& stateDirectory);

} // namespace sandboxd
