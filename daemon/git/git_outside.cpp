#include "daemon/git/git_outside.hpp"

#include "daemon/git/git_files.hpp"
#include "daemon/git/git_kinds.hpp"

#include <algorithm>
#include <array>
#include <unistd.h>

namespace sandboxd::files {
namespace {

bool isBareRepository(const HostPath& directory) {
    return std::ranges::any_of(parseGitConfig(readGitFile(directory / "config")), [](const GitSetting& setting) {
        return setting.key == "core.bare" && setting.value == "true";
    });
}

} // namespace

bool isGitsOwnName(std::string_view name) {
    constexpr std::array others{"HEAD",        "branches", "common",  "commondir",    "config", "config.worktree",
                                "description", "hooks",    "modules", "rebase-apply", "remotes"};
    return isKnownGitFolder(name) || gitFileKind(name) != GitFileKind::Unknown || std::ranges::count(others, name) != 0;
}

std::vector<HostPath> neighboursWithin(const HostPath& repository, const HostPath& project) {
    std::vector<HostPath> neighbours;
    for (HostPath inner = project; inner != repository && isWithin(inner.native(), repository.native());
         inner = inner.parent_path()) {
        const HostPath outer = inner.parent_path();
        for (const std::string& name : namesIn(outer)) {
            if (std::error_code gone; outer / name != inner && !std::filesystem::is_symlink(outer / name, gone) &&
                                      (outer != repository || !isGitsOwnName(name))) {
                neighbours.push_back(outer / name);
            }
        }
    }
    return neighbours;
}

std::optional<HostPath> repositoryThatClaims(const HostPath& project, const HostPath& gitDirectory) {
    HostPath repository = gitDirectory;
    if (const auto common = followGitPointer(gitDirectory / "commondir")) {
        if (*common / "worktrees" != gitDirectory.parent_path() ||
            followGitPointer(gitDirectory / "gitdir") != project / ".git") {
            return std::nullopt;
        }
        repository = *common;
    } else if (configuredWorktree(gitDirectory) != project) {
        return std::nullopt;
    }
    const bool real =
        ::access((repository / "HEAD").c_str(), F_OK) == 0 && ::access((repository / "objects").c_str(), F_OK) == 0;
    // Only a bare one may hold the project, as its worktree. The planner then hides the project's neighbours.
    const bool fits = !isWithin(project.native(), repository.native()) ||
                      (repository != gitDirectory && repository != project && isBareRepository(repository) &&
                       !isGitsOwnName(project.lexically_relative(repository).begin()->native()));
    return real && fits ? std::optional(repository) : std::nullopt;
}

std::optional<HostPath> configuredWorktree(const HostPath& gitDirectory) {
    std::optional<HostPath> named;
    for (const char* file : {"config", "config.worktree"}) {
        for (const auto& [key, value] : parseGitConfig(readGitFile(gitDirectory / file))) {
            if (key == "core.worktree") {
                named = gitDirectory / value;
            }
        }
    }
    return named ? canonicalIfExists(*named) : std::nullopt;
}

} // namespace sandboxd::files
