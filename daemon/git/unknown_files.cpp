#include "daemon/git/unknown_files.hpp"

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "daemon/git/git_kinds.hpp"
#include "daemon/tree/tree.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <deque>
#include <fcntl.h>
#include <limits>
#include <sstream>
#include <unistd.h>

namespace sandboxd::files {
namespace {

/// Whether the list of a rebase or a cherry-pick only takes commits. `exec` would run a program.
bool onlyTakesCommits(int directory, const std::string& name, const Node& node) {
    constexpr auto commands =
        std::to_array<std::string_view>({"pick", "p", "reword", "r", "edit", "e", "squash", "s", "fixup", "f", "drop",
                                         "d", "break", "b", "revert", "noop"});
    if (node.bytes > defaultReadLimit || (node.mode & S_IRUSR) == 0) {
        return false;
    }
    std::istringstream lines(readAll(openRegular(directory, name, Owner::Host).get(), name));
    for (std::string line; std::getline(lines, line);) {
        const auto command = std::string_view(line).substr(0, line.find(' '));
        if (!line.empty() && !line.starts_with('#') && std::ranges::find(commands, command) == commands.end()) {
            return false;
        }
    }
    return true;
}

bool isHarmless(int directory, const std::string& path, const Node& node) {
    if (node.kind == FileKind::Directory) {
        return isKnownGitFolder(path) && path.size() < maxPathBytes / 2;
    }
    const GitFileKind kind = gitFileKind(path);
    if (node.kind != FileKind::File || kind == GitFileKind::Unknown) {
        return false;
    }
    // Git writes to some files in place, and so to each other name that they have. A local clone shares its objects.
    if (node.links > 1 && !path.starts_with("objects/") && !path.starts_with("lfs/") && !path.ends_with(".lock")) {
        return false;
    }
    return kind != GitFileKind::Commands || onlyTakesCommits(directory, leafOf(path), node);
}

/// Nothing for what the host's git removed a moment ago.
Fd openGitFolder(int root, const std::string& path, Owner owner) {
    try {
        const Fd handle = openBeneath(root, path, O_PATH | O_DIRECTORY);
        if (owner == Owner::Workload && ::access(procPath(handle.get()).c_str(), R_OK | X_OK) < 0) {
            grantOwner(handle.get(), S_IRUSR | S_IXUSR);
        }
        return openBeneath(handle.get(), ".", O_RDONLY);
    } catch (const SystemError& error) {
        if (error.code() != ENOENT && (owner == Owner::Workload || error.code() != EACCES)) {
            throw;
        }
        return {};
    }
}

} // namespace

void visitUnknownGitFiles(int directory, Owner owner, const VisitUnknown& visit) {
    std::optional<Error> failure;
    for (std::deque<std::string> waiting{""}; !waiting.empty(); waiting.pop_front()) {
        try {
            const Fd folder = openGitFolder(directory, waiting.front(), owner);
            // With no limit, behind which a flood of files could hide a link.
            const auto entries = folder
                                     ? readDirectory(duplicate(folder.get()), std::numeric_limits<std::size_t>::max())
                                     : std::vector<DirectoryEntry>();
            for (const auto& entry : entries) {
                std::string path = joined(waiting.front(), entry.name);
                // Most files are objects. Before a run they are not worth a call each.
                if (path == "modules" || (owner == Owner::Host && !entry.mayBeDirectory && !entry.mayBeLink &&
                                          gitFileKind(path) == GitFileKind::Object)) {
                    continue;
                }
                const auto node = nodeIn(folder.get(), entry.name);
                if (node && (isHarmless(folder.get(), path, *node) || visit(path, *node)) &&
                    node->kind == FileKind::Directory) {
                    waiting.push_back(std::move(path));
                }
            }
        } catch (const Error& error) {
            failure = error; // the other directories still get their turn
        }
    }
    if (failure) {
        throw Error(*failure);
    }
}

} // namespace sandboxd::files
