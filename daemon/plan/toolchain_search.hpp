#pragma once

#include "common/policy/toolchain_catalog.hpp"
#include "daemon/plan/plan_builder.hpp"

namespace sandboxd {

/// What the programs on the caller's PATH need. Host paths are resolved, unless said otherwise.
struct ToolchainNeeds {
    std::map<HostPath, HostFile> mounts;
    /// Paths as they were spelled, whose links must work inside too.
    std::set<HostPath> spellings;
    /// What may hold a token.
    std::set<HostPath> hidden;
    /// Both by their paths in the sandbox's home.
    std::map<std::string, HostFile> caches;
    std::map<std::string, std::string> homeFiles;
    std::map<std::string, std::string> variables;
    std::vector<PlannedToolchain> listed;
    std::vector<std::string> notices;
};

/// Reads nothing in the project or in a writable mount, and follows no link that lies there.
ToolchainNeeds searchToolchains(const PlanBuilder& builder, const ToolchainCatalog& catalog,
                                const std::vector<HostPath>& path);

} // namespace sandboxd
