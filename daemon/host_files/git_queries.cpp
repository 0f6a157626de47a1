#include "daemon/host_files/git_queries.hpp"

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "common/sys/process.hpp"
#include "daemon/git/git_files.hpp"
#include "daemon/git/git_tracked.hpp"
#include "daemon/loop/log.hpp"

#include <algorithm>
#include <cstring>
#include <mutex>
#include <poll.h>
#include <sstream>
#include <tuple>
#include <unistd.h>

namespace sandboxd {
namespace {

constexpr int gitConfigLimitMs = 5000;
constexpr std::size_t maxAlternates = 8;
constexpr std::size_t maxIndexBytes = 256 << 20;
constexpr std::size_t maxIndexesRemembered = 16;

/// Not by PATH, which may lead into a project.
const char* systemGit() {
    return ::access("/usr/bin/git", X_OK) == 0 ? "/usr/bin/git" : "/usr/local/bin/git";
}

/// Far cheaper than asking git. Version 4 shortens its names, and a split index keeps them elsewhere.
bool indexMayHold(const HostPath& index, const std::vector<std::string>& paths) {
    const std::string bytes = readFile(index, maxIndexBytes);
    const auto holds = [&](const std::string& name) {
        return ::memmem(bytes.data(), bytes.size(), name.c_str(), name.size() + 1) != nullptr;
    };
    return bytes.size() > 8 && (bytes[7] == 4 || holds(std::string("link\0", 5)) || std::ranges::any_of(paths, holds));
}

} // namespace

std::optional<GitDirectory> findGitDirectory(const HostPath& workTree) {
    try {
        std::optional<HostPath> directory = files::followGitPointer(workTree / ".git", "gitdir: ");
        directory = directory ? directory : files::canonicalIfExists(workTree / ".git");
        if (!directory || ::access((*directory / "HEAD").c_str(), F_OK) != 0) {
            return std::nullopt;
        }
        const auto objects = files::canonicalIfExists(
            files::followGitPointer(*directory / "commondir").value_or(*directory) / "objects");
        return objects ? std::optional(GitDirectory{*directory, *objects}) : std::nullopt;
    } catch (const Error&) {
        return std::nullopt; // too large to be git's
    }
}

std::vector<HostPath> findAlternates(const HostPath& workTree) {
    std::vector<HostPath> stores;
    try {
        if (const auto directory = findGitDirectory(workTree)) {
            stores.push_back(directory->objects);
        }
        for (std::size_t index = 0; index < stores.size(); ++index) {
            std::istringstream lines(files::readGitFile(stores[index] / "info/alternates"));
            for (std::string line; std::getline(lines, line) && stores.size() <= maxAlternates;) {
                const HostPath store = (stores[index] / line).lexically_normal();
                if (!line.empty() && ::access((store / "pack").c_str(), F_OK) == 0 &&
                    std::ranges::count(stores, store) == 0) {
                    stores.push_back(store);
                }
            }
        }
    } catch (const Error&) {
        return {}; // too large to be git's
    }
    return {stores.begin() + (stores.empty() ? 0 : 1), stores.end()};
}

// With --file, git takes nothing from the repository but its place and branch, for `includeIf`.
std::optional<GitSettings> readGitSettings(const std::string& config, const HostPath& home, const HostPath& directory) {
    if (::access(systemGit(), X_OK) != 0) {
        return std::nullopt;
    }
    const Fd input = memoryFile(config);
    const Fd output = memoryFile("");
    Process git({.command = {systemGit(), "--no-pager", "-C", directory, "config", "--file", "-", "--includes",
                             "--null", "--list"},
                 .environment = std::vector<std::string>{"HOME=" + home.native()},
                 .descriptors = {input.get(), output.get(), -1}});
    if (pollfd ended{git.pidfd(), POLLIN, 0}; ::poll(&ended, 1, gitConfigLimitMs) != 1 || git.wait() != 0) {
        return directory == "/" ? std::nullopt : readGitSettings(config, home, "/");
    }
    GitSettings settings;
    std::istringstream entries(readFile(procPath(output.get()), 16 << 20));
    for (std::string entry; std::getline(entries, entry, '\0');) {
        const std::size_t end = entry.find('\n');
        settings.emplace_back(entry.substr(0, end), end == std::string::npos ? "true" : entry.substr(end + 1));
    }
    return settings;
}

std::map<std::string, StandIn> readTrackedFiles(const GitDirectory& directory, const std::vector<std::string>& paths,
                                                const HostPath& stateDirectory) {
    using Key = std::tuple<HostPath, std::vector<std::string>, ino_t, time_t, long>;
    static std::mutex mutex;
    static std::map<Key, std::map<std::string, StandIn>> remembered;

    const HostPath index = directory.path / "index";
    struct stat status{};
    if (::lstat(index.c_str(), &status) < 0 || !S_ISREG(status.st_mode) || ::access(index.c_str(), R_OK) < 0 ||
        static_cast<std::size_t>(status.st_size) > maxIndexBytes) {
        return {};
    }
    const Key key{index, paths, status.st_ino, status.st_ctim.tv_sec, status.st_ctim.tv_nsec};
    if (const std::scoped_lock lock(mutex); remembered.contains(key)) {
        return remembered.at(key);
    }
    std::map<std::string, StandIn> found;
    try {
        if (indexMayHold(index, paths)) {
            for (files::TrackedFile& file :
                 files::trackedFiles(stateDirectory, directory.path, directory.objects, paths)) {
                found[file.path] = {std::move(file.contents), file.executable, file.modified};
            }
        }
    } catch (const Error& error) {
        log::debug("the hidden files of {} read as empty: {}", directory.path.native(), error.what());
        return {};
    }
    const std::scoped_lock lock(mutex);
    if (remembered.size() == maxIndexesRemembered) {
        remembered.clear();
    }
    return remembered[key] = std::move(found);
}

} // namespace sandboxd
