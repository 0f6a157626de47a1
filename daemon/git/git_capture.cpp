#include "daemon/git/git_capture.hpp"

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "daemon/git/flagged_names.hpp"
#include "daemon/git/git_kinds.hpp"
#include "daemon/tree/node.hpp"

#include <algorithm>
#include <array>
#include <fcntl.h>
#include <unistd.h>

namespace sandboxd::files {
namespace {

/// What is left of `path`, which is at or below `directory`.
std::string_view pathInGitDirectory(std::string_view path, std::string_view directory) {
    return directory.empty() ? path : path.substr(std::min(path.size(), directory.size() + 1));
}

/// The git directory that `path` would lie in, going by the baseline and then by names.
std::optional<std::string> gitDirectoryFor(const GitBaseline& baseline, std::string_view path) {
    std::optional<std::string> found;
    for (std::string_view above = path; !found && !above.empty();) {
        above = parentOf(above);
        if (baseline.directories.contains(std::string(above)) || above.ends_with("/.git") || above == ".git") {
            found = above;
        }
    }
    return found;
}

/// Stands in for a missing baseline, as of a nested repository. That is sound only while the host has left it alone.
GitSnapshot untouchedSnapshot(const HostPath& directory, std::int64_t started) {
    const Fd open = openWithoutLinks(directory, O_PATH | O_DIRECTORY);
    GitSnapshot snapshot = readGitDirectory(open.get()).read();
    // What the host wrote since counts as new on both sides, and so is never replaced or deleted.
    std::erase_if(snapshot, [&](const auto& file) {
        const auto node = nodeAt(open.get(), file.first);
        return !node || node->touched >= started;
    });
    return snapshot;
}

/// The paths of `WrittenFiles` that lie in one git directory, relative to it.
struct WrittenInGit {
    std::vector<std::string> files;
    std::vector<std::string> removed;
};

std::string endOfLog(int file, std::size_t limit) {
    constexpr off_t kept = 64 << 10;
    checked(::lseek(file, std::max(off_t{0}, statOf(file).st_size - kept), SEEK_SET), "read a reflog");
    return readAll(file, "a reflog", limit);
}

GitCapture captureOne(const std::string& directory, const GitSnapshot& before, const WrittenInGit& written,
                      const OpenWritten& open) {
    GitSnapshot after = before;
    const auto eraseTree = [&](const std::string& path) {
        after.erase(path);
        after.erase(after.lower_bound(path + "/"), after.lower_bound(path + static_cast<char>('/' + 1)));
    };
    std::ranges::for_each(written.removed, eraseTree);
    std::size_t left = maxGitSnapshotBytes / 4;
    GitSnapshot traces;
    for (const auto& path : written.files) {
        if (gitFileKind(path) == GitFileKind::Reflog) {
            traces[path] = endOfLog(open(joined(directory, path)).get(), left);
            left -= traces[path].size();
        } else if (gitFileKind(path) == GitFileKind::Ref) {
            traces[path];
        }
        if (isMergedGitFile(path)) {
            eraseTree(path); // a file may have taken the place of a directory, or the reverse
            for (auto above = parentOf(path); !above.empty(); above = parentOf(above)) {
                after.erase(std::string(above));
            }
            after[path] = readAll(open(joined(directory, path)).get(), path, left);
            left -= after[path].size();
        }
    }
    if (!after.contains("HEAD")) {
        throw Error("the run removed its HEAD");
    }
    GitCapture capture{.directory = directory, .state = encodeSnapshots({&before, &after, &traces})};
    for (const auto& [path, bytes] : before) {
        const std::string worktree(worktreePrefixOf(path));
        if (!worktree.empty() && path == worktree + "HEAD" && after.contains(path)) {
            capture.worktrees.push_back(worktree);
        }
    }
    return capture;
}

} // namespace

bool mayBeInGitDirectory(const GitBaseline& baseline, std::string_view path) {
    return baseline.directories.contains("") || isInGitDirectory(path);
}

std::vector<GitCapture> captureGit(const HostPath& host, const GitBaseline& baseline, std::int64_t started,
                                   const WrittenFiles& written) {
    std::map<std::string, WrittenInGit> touched;
    for (const auto& path : written.files) {
        if (const auto directory = gitDirectoryFor(baseline, path)) {
            touched[*directory].files.emplace_back(pathInGitDirectory(path, *directory));
        }
    }
    for (const auto& path : written.removed) {
        if (const auto directory = gitDirectoryFor(baseline, path)) {
            touched[*directory].removed.emplace_back(pathInGitDirectory(path, *directory));
        }
    }
    std::vector<GitCapture> captures;
    for (const auto& [directory, inside] : touched) {
        if (isAtOrBelowAny(directory, written.removed)) {
            continue;
        }
        try {
            const auto known = baseline.directories.find(directory);
            const GitSnapshot before = known != baseline.directories.end()
                                           ? known->second.read()
                                           : untouchedSnapshot(host / directory, started);
            captures.push_back(captureOne(directory, before, inside, written.open));
        } catch (const Error&) {
            continue;
        }
    }
    return captures;
}

bool belongsToGitUnit(const GitCapture& capture, std::string_view path, bool becomesLink, bool isDirectory) {
    if (becomesLink || (!capture.directory.empty() && !isAtOrBelow(path, capture.directory))) {
        return false;
    }
    const std::string inside = std::string(pathInGitDirectory(path, capture.directory)) + (isDirectory ? "/" : "");
    const auto worktree = worktreePrefixOf(inside);
    if (!worktree.empty() && std::ranges::find(capture.worktrees, worktree) == capture.worktrees.end()) {
        return false;
    }
    if (isDirectory) {
        const auto own = std::string_view(inside).substr(worktree.size());
        return own == "/" || own.empty() ||
               std::ranges::any_of(std::array{"objects/", "refs/", "logs/", "rr-cache/", "lfs/tmp/", "lfs/cache/"},
                                   [&](const char* folder) { return own.starts_with(folder); });
    }
    const GitFileKind kind = gitFileKind(inside);
    return isMergedGitFile(inside) || kind == GitFileKind::Object || kind == GitFileKind::Reflog ||
           kind == GitFileKind::Transient;
}

} // namespace sandboxd::files
