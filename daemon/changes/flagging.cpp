#include "daemon/changes/flagging.hpp"

#include "daemon/git/git_files.hpp"
#include "daemon/git/git_kinds.hpp"
#include "daemon/git/git_layout.hpp"

#include <algorithm>
#include <map>

namespace sandboxd::files {
namespace {

/// Whether a change in a git directory is harmless by itself. Refs, objects and the index are so only as a unit.
bool addsPlainData(const Change& change, std::string_view gitDirectory, bool isDirectory) {
    const auto inside = std::string_view(change.path).substr(gitDirectory.empty() ? 0 : gitDirectory.size() + 1);
    const bool ofLfs = isAtOrBelow(inside, "lfs");
    if (isDirectory) {
        return change.after && (ofLfs || inside == "info");
    }
    return isA(change.after, FileKind::File) && gitFileKind(inside) == GitFileKind::Plain && !(ofLfs && change.before);
}

/// Applies the rules to the changes of one overlay.
class FlagRules {
public:
    FlagRules(const HostPath& host, const std::vector<std::string>& sensitive)
        : host_(host), sensitive_(sensitive), configured_(pathsObeyedByGit(host)) {}

    std::optional<std::string> reasonFor(const Change& change) {
        const bool isDirectory = change.isOfDirectory();
        const auto gitDirectory = gitDirectoryAbove(change.path);
        if (gitDirectory ? !addsPlainData(change, *gitDirectory, isDirectory) : isInGitDirectory(change.path)) {
            return std::string(obeyedByGit);
        }
        if (isDirectory) {
            const bool guarded = change.before && isAtOrBelowAny(change.path, sensitive_);
            return guarded ? std::optional<std::string>(protectedByPolicy) : std::nullopt;
        }
        // A directory of any name is a repository once it has a HEAD.
        const bool makesHead = leafOf(change.path) == "HEAD" && change.after && !isA(change.before, FileKind::File);
        if (makesHead || reachesAny(change.path, configured_)) {
            return std::string(obeyedByGit);
        }
        if (gitDirectory) {
            return reachesAny(change.path, sensitive_) ? std::optional<std::string>(protectedByPolicy) : std::nullopt;
        }
        return reasonToFlag(change.path, sensitive_, isA(change.after, FileKind::Link));
    }

private:
    /// The nearest that the host has. A worktree's or a submodule's is an overlay of its own.
    std::optional<std::string_view> gitDirectoryAbove(std::string_view path) {
        while (!path.empty()) {
            path = parentOf(path);
            auto known = gitDirectories_.find(path);
            if (known == gitDirectories_.end()) {
                known = gitDirectories_.emplace(path, isGitDirectory(host_ / path)).first;
            }
            if (known->second) {
                return path;
            }
        }
        return std::nullopt;
    }

    const HostPath& host_;
    const std::vector<std::string>& sensitive_;
    std::vector<std::string> configured_;
    std::map<std::string, bool, std::less<>> gitDirectories_;
};

} // namespace

void flagChanges(std::vector<Change>& changes, const OverlaySpec& overlay) {
    if (changes.empty()) {
        return;
    }
    FlagRules rules(overlay.host, overlay.sensitive);
    for (Change& change : changes) {
        change.flagged = change.unit ? std::nullopt : rules.reasonFor(change);
    }
}

} // namespace sandboxd::files
