#include "daemon/git/flagged_names.hpp"

#include "daemon/tree/node.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <fnmatch.h>

namespace sandboxd::files {
namespace {

/// Patterns for `fnmatch`, in lower case. They hold at any depth, and for all that is below.
struct FlaggedName {
    const char* name;
    std::string_view reason;
    /// If given, the directory that `name` must be in.
    std::string_view parent = {};
};

constexpr std::string_view byShell = "a shell runs it";
constexpr std::string_view byEditor = "an editor or an agent runs what it names";

constexpr auto flaggedNames = std::to_array<FlaggedName>({
    {".git", obeyedByGit},
    {".gitconfig", obeyedByGit},
    {".githooks", obeyedByGit},
    {".husky", obeyedByGit},
    {".pre-commit-config.yaml", obeyedByGit},
    {"hgrc", "Mercurial would read settings from it"},
    {".sandboxd-rename-*", "a rename of a directory was cut short; this holds that directory's files"},

    // https://lefthook.dev/configuration
    {"lefthook?(-local).@(yml|yaml|toml|json|jsonc)", obeyedByGit},
    {".lefthook?(-local)?(.yml|.yaml|.toml|.json|.jsonc)", obeyedByGit},
    {"lefthook?(-local)", obeyedByGit, ".config"},

    // https://mise.jdx.dev/configuration.html
    {"mise?(.*).toml", byShell},
    {".mise?(rc)?(.*).toml", byShell},
    {".rtx?(.*).toml", byShell},
    {".mise", byShell},
    {".tool-versions", byShell},
    {"mise", byShell, ".config"},
    {"miserc.toml", byShell, ".config"},
    {"config?(.*).toml", byShell, "mise"},
    {"conf.d", byShell, "mise"},

    {".envrc", byShell},
    {".direnv", byShell},
    {".profile", byShell},
    {".bashrc", byShell},
    {".bash_profile", byShell},
    {".zshrc", byShell},
    {".zshenv", byShell},

    {".vscode", byEditor},
    {"*.code-workspace", byEditor},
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
    {".codex", byEditor},
    {".cursor", byEditor},
    {".gemini", byEditor},
    {".opencode", byEditor},
    {"opencode.json?(c)", byEditor},
    {".mcp.json", byEditor},
});

std::vector<std::string> foldedComponents(std::string_view path) {
    std::vector<std::string> names(1);
    for (const char letter : path) {
        if (letter == '/') {
            names.emplace_back();
        } else {
            names.back() += letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
        }
    }
    return names;
}

/// This runs for each name of each changed path, so `fnmatch` is asked only where it might agree.
bool matchesFlaggedName(const char* pattern, const std::string& name) {
    if (pattern[0] == '*') {
        return name.ends_with(pattern + 1);
    }
    return name[0] == pattern[0] && name.starts_with(std::string_view(pattern, std::strcspn(pattern, "?@"))) &&
           ::fnmatch(pattern, name.c_str(), FNM_EXTMATCH) == 0;
}

} // namespace

std::optional<std::string> reasonToFlag(std::string_view path, const std::vector<std::string>& sensitive, bool isLink) {
    const auto names = foldedComponents(path);
    std::string_view above;
    for (const auto& name : names) {
        for (const auto& [pattern, reason, parent] : flaggedNames) {
            const bool redirects = isLink && &name == &names.back() && !parent.empty() && name == parent;
            if (redirects || ((parent.empty() || parent == above) && matchesFlaggedName(pattern, name))) {
                return std::string(reason);
            }
        }
        above = name;
    }
    return reachesAny(path, sensitive) ? std::optional<std::string>(protectedByPolicy) : std::nullopt;
}

bool reachesAny(std::string_view path, const std::vector<std::string>& guarded) {
    return std::ranges::any_of(guarded,
                               [&](const auto& one) { return isAtOrBelow(path, one) || isAtOrBelow(one, path); });
}

bool isInGitDirectory(std::string_view path) {
    const auto names = foldedComponents(path);
    return std::ranges::find(names, ".git") != names.end();
}

} // namespace sandboxd::files
