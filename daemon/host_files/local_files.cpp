#include "daemon/host_files/local_files.hpp"

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "daemon/git/git_layout.hpp"
#include "daemon/git/git_outside.hpp"
#include "daemon/host_files/git_queries.hpp"
#include "daemon/host_files/pattern_search.hpp"
#include "daemon/relay/sockets.hpp"

#include <algorithm>
#include <array>
#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

namespace sandboxd {
namespace {

constexpr std::size_t maxLinks = 40;

FileKind kindOfMode(mode_t mode) {
    switch (mode & S_IFMT) {
    case S_IFDIR:
        return FileKind::Directory;
    case S_IFREG:
        return FileKind::Regular;
    case S_IFLNK:
        return FileKind::Link;
    case S_IFCHR:
    case S_IFBLK:
        return FileKind::Device;
    default:
        return FileKind::Other;
    }
}

} // namespace

const LocalFiles::Node& LocalFiles::look(const std::string& path) {
    static const uid_t user = ::geteuid();
    static const gid_t group = ::getegid();
    const auto [found, isNew] = seen_.try_emplace(path);
    const auto parent = isNew && !path.empty() ? seen_.find(path.substr(0, path.rfind('/'))) : seen_.end();
    if (parent != seen_.end() && parent->second.kind == FileKind::Missing) {
        found->second = parent->second;
    } else if (struct stat status{}; isNew) {
        found->second = ::lstat(path.empty() ? "/" : path.c_str(), &status) < 0
                            ? Node{.error = errno}
                            : Node{kindOfMode(status.st_mode),
                                   0,
                                   {status.st_dev, status.st_ino},
                                   status.st_uid == user && status.st_gid == group,
                                   (status.st_mode & (S_IXUSR | S_IXGRP | S_IXOTH)) != 0};
    }
    return found->second;
}

// Resolves the path by hand, since the planner must know where each link on the way lies.
HostFile LocalFiles::inspect(const HostPath& path) {
    std::vector<HostPath> links;
    std::string resolved;
    for (std::string rest = path.native(); !rest.empty();) {
        const std::size_t slash = std::min(rest.find('/'), rest.size());
        const std::string name = rest.substr(0, slash);
        rest.erase(0, slash + 1);
        if (name == "..") {
            resolved.erase(std::min(resolved.rfind('/'), resolved.size()));
        } else if (!name.empty() && name != ".") {
            const std::size_t parent = resolved.size();
            resolved.append("/").append(name);
            if (look(resolved).kind == FileKind::Link) {
                if (links.size() == maxLinks) {
                    return {.path = resolved, .error = ELOOP};
                }
                const std::string target = linkTarget(links.emplace_back(resolved));
                resolved.resize(target.starts_with('/') ? 0 : parent);
                rest.insert(0, target + '/');
            }
        }
    }
    const Node& node = look(resolved);
    return {resolved.empty() ? "/" : resolved,
            node.kind,
            node.error,
            node.identity,
            node.own,
            std::move(links),
            node.executable};
}

std::vector<DirectoryEntry> LocalFiles::list(const HostPath& directory, std::size_t limit) {
    std::vector<DirectoryEntry> entries;
    const std::unique_ptr<DIR, int (*)(DIR*)> stream(::opendir(directory.c_str()), ::closedir);
    for (const dirent* entry = nullptr; stream && entries.size() < limit && (entry = ::readdir(stream.get()));) {
        const std::string name = entry->d_name;
        if (name != "." && name != "..") {
            entries.push_back(
                {name, entry->d_type == DT_UNKNOWN ? look(directory / name).kind : kindOfMode(DTTOIF(entry->d_type))});
        }
    }
    std::ranges::sort(entries, {}, &DirectoryEntry::name);
    return entries;
}

PatternMatches LocalFiles::search(const HostPath& top, const std::vector<std::string>& patterns) {
    return searchForPatterns(inspect(top), patterns);
}

std::string LocalFiles::linkTarget(const HostPath& link) {
    return readLink(AT_FDCWD, link);
}

std::string LocalFiles::contents(const HostPath& file) {
    return ::access(file.c_str(), R_OK) == 0 ? readFile(file, 16 << 20) : "";
}

int LocalFiles::accessError(const HostPath& directory, Access access) {
    const int more = access == Access::List ? R_OK : access == Access::Write ? R_OK | W_OK : 0;
    return ::access(directory.c_str(), X_OK | more) == 0 ? 0 : errno;
}

int LocalFiles::listenError(std::uint16_t loopbackPort) {
    return net::hostLoopbackError(loopbackPort);
}

std::vector<MountEntry> LocalFiles::mounts() {
    return mountsSeenBy("/proc/self");
}

Repository LocalFiles::repository(const HostPath& project) {
    files::GitLayout layout = files::findGitLayout(project);
    std::vector<HostPath> neighbours;
    for (const HostPath& directory : layout.outside) {
        std::ranges::move(files::neighboursWithin(directory, project), std::back_inserter(neighbours));
    }
    return {std::move(layout.outside), std::move(layout.readOnly), std::move(layout.notices), findAlternates(project),
            std::move(neighbours)};
}

std::optional<GitDirectory> LocalFiles::gitDirectory(const HostPath& workTree) {
    return findGitDirectory(workTree);
}

std::optional<GitSettings> LocalFiles::gitSettings(const std::string& config, const HostPath& home,
                                                   const HostPath& directory) {
    return readGitSettings(config, home, directory);
}

std::map<std::string, StandIn> LocalFiles::tracked(const GitDirectory& directory, const std::vector<std::string>& paths,
                                                   const HostPath& stateDirectory) {
    return readTrackedFiles(directory, paths, stateDirectory);
}

} // namespace sandboxd
