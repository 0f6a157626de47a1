#include "daemon/changes/patch_root.hpp"

#include "common/sys/error.hpp"
#include "daemon/changes/flagging.hpp"
#include "daemon/git/git_files.hpp"

#include <algorithm>
#include <sys/stat.h>

namespace sandboxd::files {
namespace {

/// A worktree's git directory is no part of a patch, so it has no say in the names.
HostPath commonAncestorOf(std::vector<HostPath> directories) {
    HostPath ancestor = directories.empty() ? "/" : directories.front();
    std::erase_if(directories, [](const HostPath& directory) { return isInGitDirectory(directory.native()); });
    ancestor = directories.empty() ? ancestor : directories.front();
    for (const auto& directory : directories) {
        while (!isWithin(directory.native(), ancestor.native())) {
            ancestor = ancestor.parent_path();
        }
    }
    return ancestor;
}

std::optional<PatchRoot> workTreeAt(const HostPath& directory) {
    try {
        const HostPath own = followGitPointer(directory / ".git", "gitdir: ").value_or(directory / ".git");
        if (readGitFile(own / "HEAD").empty()) {
            return std::nullopt;
        }
        const HostPath common = followGitPointer(own / "commondir").value_or(own);
        return PatchRoot{directory, usesSha256(common)};
    } catch (const Error&) {
        return std::nullopt; // files that are too large to be git's
    }
}

dev_t fileSystemOf(const HostPath& directory) {
    struct stat status{};
    return ::stat(directory.c_str(), &status) == 0 ? status.st_dev : 0;
}

} // namespace

PatchRoot patchRootOf(std::vector<HostPath> overlaidDirectories) {
    const HostPath ancestor = commonAncestorOf(std::move(overlaidDirectories));
    // Git looks for a repository no further than the file system reaches.
    for (HostPath top = ancestor; fileSystemOf(top) == fileSystemOf(ancestor); top = top.parent_path()) {
        if (const auto root = workTreeAt(top)) {
            return *root;
        }
        if (!top.has_relative_path()) {
            break;
        }
    }
    return {.directory = ancestor};
}

} // namespace sandboxd::files
