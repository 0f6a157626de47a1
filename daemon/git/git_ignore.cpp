#include "daemon/git/git_ignore.hpp"

#include "common/json/codec.hpp"
#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "common/sys/user_paths.hpp"
#include "daemon/git/flagged_names.hpp"
#include "daemon/git/git_baseline.hpp"
#include "daemon/git/git_files.hpp"
#include "daemon/git/git_messages.hpp"
#include "daemon/git/git_sandbox.hpp"
#include "daemon/git/git_tracked.hpp"
#include "daemon/tree/node.hpp"

#include <algorithm>
#include <fcntl.h>
#include <set>
#include <sstream>
#include <unistd.h>

namespace sandboxd::files {
namespace {

/// The changes that lie in one work tree.
struct ChangedInWorktree {
    /// Relative to its top.
    std::vector<std::string> paths;
    /// Where each is among all changes.
    std::vector<std::size_t> positions;
};

/// Finds the work tree that holds a directory, by the host's files.
class WorktreeFinder {
public:
    const std::string& topOf(const std::string& directory) {
        if (const auto known = tops_.find(directory); known != tops_.end()) {
            return known->second;
        }
        const std::string above(parentOf(directory));
        const bool isTop = ::access((directory + "/.git").c_str(), F_OK) == 0;
        return tops_[directory] = isTop ? directory : above.empty() ? above : topOf(above);
    }

private:
    std::map<std::string, std::string> tops_;
};

HostPath excludesFileFor(const HostPath& common) {
    HostPath file = user_paths::configHome() / "git/ignore";
    for (const HostPath& config : {HostPath("/etc/gitconfig"), user_paths::configHome() / "git/config",
                                   user_paths::home() / ".gitconfig", common / "config"}) {
        for (const auto& [key, value] : parseGitConfig(readGitFile(config))) {
            if (key == "core.excludesfile") {
                file = value.starts_with("~/") ? user_paths::home() / value.substr(2) : HostPath(value);
            }
        }
    }
    return file;
}

/// Reads files of patterns. Of one that the run changed only the exceptions count, which hide nothing.
class PatternReader {
public:
    PatternReader(const HostPath& host, const std::vector<std::string>& changed) : host_(host), changed_(changed) {
        std::ranges::sort(changed_);
    }

    [[nodiscard]] std::string read(const HostPath& file) const {
        std::string text = readGitFile(file);
        if (text.starts_with("\xef\xbb\xbf")) {
            text.erase(0, 3);
        }
        if (!isWithin(file.native(), host_.native()) ||
            !std::ranges::binary_search(changed_, pathBelow(file.native(), host_.native()))) {
            return text;
        }
        std::string exceptions;
        std::istringstream lines(text);
        for (std::string line; std::getline(lines, line);) {
            exceptions += line.starts_with('!') ? line + "\n" : "";
        }
        return exceptions;
    }

private:
    const HostPath& host_;
    std::vector<std::string> changed_;
};

std::vector<std::size_t> ignoredInWorktree(const HostPath& stateDirectory, const HostPath& top,
                                           std::vector<std::string> paths, const PatternReader& reader,
                                           const std::stop_token& stop) {
    const HostPath own = followGitPointer(top / ".git", "gitdir: ").value_or(top / ".git");
    const HostPath common = followGitPointer(own / "commondir").value_or(own);
    GitSnapshot patterns;
    std::set<std::string_view> visited;
    for (std::string_view path : paths) {
        while (!path.empty() && visited.insert(path = parentOf(path)).second) {
            const std::string file = joined(path, ".gitignore");
            if (std::error_code ignored; std::filesystem::is_symlink(top / file, ignored)) {
                continue; // git does not follow it
            }
            if (std::string text = reader.read(top / file); !text.empty()) {
                patterns[file] = std::move(text);
            }
        }
    }
    const GitSnapshot index = readIndexFiles(own);
    const GitIgnoreRequest request{.sha256 = usesSha256(common),
                                   .excludes = reader.read(top / excludesFileFor(common)) + "\n" +
                                               reader.read(common / "info/exclude"),
                                   .paths = std::move(paths)};
    GitSandbox sandbox(stateDirectory);
    sandbox.showHostObjects(common / "objects"); // for a sparse index
    sandbox.write("request", dumpJson(toJson(request)));
    sandbox.write("sides", encodeSnapshots({&index, &patterns}));
    sandbox.run("ignore", stop);
    return fromJson<GitIgnoreReply>(parseJson(sandbox.read("reply"))).lengths;
}

} // namespace

std::vector<std::size_t> ignoredByGit(const HostPath& stateDirectory, const HostPath& host,
                                      const std::vector<std::string>& changed, const std::vector<std::string>& tracked,
                                      const std::stop_token& stop) {
    const std::set<std::string_view> committed(tracked.begin(), tracked.end());
    WorktreeFinder finder;
    std::map<std::string, ChangedInWorktree> worktrees;
    for (std::size_t position = 0; position < changed.size(); ++position) {
        const std::string path = joined(host.native(), changed[position]);
        const auto& top = finder.topOf(std::string(parentOf(std::string_view(path).substr(0, path.size() - 1))));
        if (!top.empty() && !isInGitDirectory(path.substr(top.size())) && !committed.contains(changed[position]) &&
            !committed.contains(std::string_view(path).substr(top.size() + 1))) {
            worktrees[top].paths.push_back(path.substr(top.size() + 1));
            worktrees[top].positions.push_back(position);
        }
    }
    const PatternReader reader(host, changed);
    std::vector<std::size_t> lengths(changed.size());
    for (auto& [top, inside] : worktrees) {
        try {
            const auto found = ignoredInWorktree(stateDirectory, top, std::move(inside.paths), reader, stop);
            for (std::size_t index = 0; index < std::min(found.size(), inside.positions.size()); ++index) {
                // An overlay that is ignored as a whole was given on purpose, and its changes are what there is to see.
                const std::size_t end = top.size() + found[index];
                const std::size_t position = inside.positions[index];
                if (found[index] > 0 && end > host.native().size()) {
                    lengths[position] = std::min(end - host.native().size(), changed[position].size());
                }
            }
        } catch (const Error&) {
            if (stop.stop_requested()) {
                throw;
            }
        }
    }
    return lengths;
}

} // namespace sandboxd::files
