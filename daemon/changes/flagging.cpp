#include "daemon/changes/flagging.hpp"

#include "daemon/git/git_guard.hpp"

#include <algorithm>
#include <array>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/split.hpp>
#include <unistd.h>

namespace sandboxd::files {
namespace {

struct ExecutedName {
    std::string_view name;
    std::string_view reason;
};

constexpr std::string_view byGit = "git runs or obeys it";
constexpr std::string_view byShell = "a shell runs it";
constexpr std::string_view byEditor = "an editor or an agent runs what it names";

/// At any depth, with all that is below them.
constexpr auto executedNames = std::to_array<ExecutedName>({
    {".gitconfig", byGit},
    {".githooks", byGit},
    {".husky", byGit},
    {".pre-commit-config.yaml", byGit},
    {"lefthook.yml", byGit},
    {".lefthook.yml", byGit},
    {"lefthook-local.yml", byGit},
    {"hgrc", "Mercurial obeys it"},
    {".envrc", byShell},
    {".direnv", byShell},
    {"mise.toml", byShell},
    {".mise.toml", byShell},
    {".profile", byShell},
    {".bashrc", byShell},
    {".bash_profile", byShell},
    {".zshrc", byShell},
    {".zshenv", byShell},
    {".vscode", byEditor},
    {".idea", byEditor},
    {".zed", byEditor},
    {".devcontainer", byEditor},
    {".devcontainer.json", byEditor},
    {".exrc", byEditor},
    {".vimrc", byEditor},
    {".nvimrc", byEditor},
    {".nvim.lua", byEditor},
    {".dir-locals.el", byEditor},
    {".claude", byEditor},
    {".cursor", byEditor},
    {".mcp.json", byEditor},
});

constexpr auto gitSettingNames = std::to_array<std::string_view>(
    {"hooks", "config", "config.worktree", "commondir", "alternates", "git-rebase-todo"});

/// In lower case, since the host's file system may not tell cases apart.
std::vector<std::string> foldedComponents(std::string_view path) {
    std::vector<std::string> names;
    boost::split(names, boost::to_lower_copy(std::string(path)), [](char letter) { return letter == '/'; });
    return names;
}

bool isGitSetting(const std::string& name) {
    return std::ranges::find(gitSettingNames, name) != gitSettingNames.end();
}

bool steersGit(const Change& change, std::vector<std::string> names, const HostPath& host) {
    if (isInGitDirectory(host.native())) { // a worktree's or a submodule's is an overlay of its own
        names.insert(names.begin(), ".git");
    }
    const auto git = std::ranges::find(names, ".git");
    if (git != names.end()) {
        if (names.back() == ".git" || isA(change.after, FileKind::Link)) {
            return true;
        }
        const bool inert = git[1] == "refs" || git[1] == "logs" || names.back().ends_with(".sample");
        return !inert && std::any_of(git, names.end(), isGitSetting);
    }
    // A directory of any name is a repository once it has a HEAD.
    if (leafOf(change.path) == "HEAD" && change.after && !isA(change.before, FileKind::File)) {
        return true;
    }
    for (std::string_view path = change.path; !path.empty(); path = parentOf(path)) {
        if (isGitSetting(leafOf(path)) && ::access((host / parentOf(path) / "HEAD").c_str(), F_OK) == 0) {
            return true;
        }
    }
    return false;
}

/// A link in place of a directory above a guarded path would redirect it.
bool reachesAny(const std::string& path, const std::vector<std::string>& guarded) {
    return std::ranges::any_of(guarded,
                               [&](const auto& one) { return isAtOrBelow(path, one) || isAtOrBelow(one, path); });
}

/// What this repository's own configuration makes git run, under whatever name.
std::vector<std::string> configuredForGit(const HostPath& host) {
    const GitLayout layout = findGitLayout(host);
    std::vector<std::string> paths;
    for (const auto* list : {&layout.readOnly, &layout.absent, &layout.links}) {
        for (const auto& path : *list) {
            if (isWithin(path.native(), host.native())) {
                paths.emplace_back(pathBelow(path.native(), host.native()));
            }
        }
    }
    return paths;
}

std::optional<std::string> reasonToFlag(const Change& change, const OverlayOutcome& overlay,
                                        const std::vector<std::string>& configured) {
    const auto isDirectoryOrNone = [](const auto& node) { return !node || node->kind == FileKind::Directory; };
    if (isDirectoryOrNone(change.before) && isDirectoryOrNone(change.after)) {
        const bool guarded = change.before && isAtOrBelowAny(change.path, overlay.sensitive);
        return guarded ? std::optional<std::string>("the policy protects it") : std::nullopt;
    }
    const auto names = foldedComponents(change.path);
    if (steersGit(change, names, overlay.host) || reachesAny(change.path, configured)) {
        return std::string(byGit);
    }
    for (const auto& [name, reason] : executedNames) {
        if (std::ranges::find(names, name) != names.end()) {
            return std::string(reason);
        }
    }
    if (names.back().ends_with(".code-workspace")) {
        return std::string(byEditor);
    }
    if (reachesAny(change.path, overlay.sensitive)) {
        return "the policy protects it";
    }
    return std::nullopt;
}

} // namespace

void flagChanges(std::vector<Change>& changes, const OverlayOutcome& overlay) {
    if (changes.empty()) {
        return;
    }
    const auto configured = configuredForGit(overlay.host);
    const auto parentChange = [&](const Change& change) -> Change* {
        const std::string parent(parentOf(change.path));
        const auto found = std::ranges::lower_bound(changes, parent, {}, &Change::path);
        return found != changes.end() && found->path == parent ? &*found : nullptr;
    };
    for (Change& change : changes) {
        change.flagged = reasonToFlag(change, overlay, configured);
        const Change* parent = parentChange(change);
        if (!change.flagged && parent != nullptr && !isA(parent->before, FileKind::Directory)) {
            change.flagged = parent->flagged; // it has no place until its directory is made
        }
    }
    for (auto change = changes.rbegin(); change != changes.rend(); ++change) {
        Change* parent = parentChange(*change);
        if (change->flagged && parent != nullptr && !parent->flagged && !isA(parent->after, FileKind::Directory)) {
            parent->flagged = "it holds a flagged file";
        }
    }
}

bool isInGitDirectory(std::string_view path) {
    const auto names = foldedComponents(path);
    return std::ranges::find(names, ".git") != names.end();
}

} // namespace sandboxd::files
