#include "daemon/git/git_kinds.hpp"

#include <algorithm>
#include <array>
#include <fnmatch.h>
#include <string>

namespace sandboxd::files {
namespace {

struct KnownGitFile {
    /// For `fnmatch`; a star matches slashes too. The first that matches counts.
    const char* pattern;
    GitFileKind kind;
};

using enum GitFileKind;

/// What each worktree has of its own.
constexpr auto worktreeFiles = std::to_array<KnownGitFile>({
    {"@(HEAD|index|refs/*|logs/*|*_HEAD|MERGE_*|AUTO_MERGE).lock", Transient},
    {"HEAD", Ref},
    {"refs/*", Ref},
    {"logs/@(HEAD|refs/*)", Reflog},
    {"index", Index},
    {"sharedindex.+([0-9a-f])", Index},
    {"@(MERGE_HEAD|MERGE_MODE|MERGE_MSG|MERGE_AUTOSTASH|SQUASH_MSG|CHERRY_PICK_HEAD|REVERT_HEAD)", Unfinished},
    {"@(ORIG_HEAD|FETCH_HEAD|REBASE_HEAD|AUTO_MERGE|MERGE_RR)", Transient},
    {"@(COMMIT_EDITMSG|TAG_EDITMSG|NOTES_EDITMSG|EDIT_DESCRIPTION)", Transient},
    {"@(index.stash.+([0-9])|next-index-+([0-9]))?(.lock)", Transient},
    {"@(rebase-merge/git-rebase-todo?(.backup)|sequencer/todo)", Commands},
    {"rebase-merge/@(head-name|onto|orig-head|msgnum|end|done|interactive|quiet|verbose|stopped-sha|amend|patch)",
     Progress},
    {"rebase-merge/@(message?(-fixup|-squash)|author-script|current-fixups|rewritten-list|rewritten-pending)",
     Progress},
    {"rebase-merge/@(autostash|no-reschedule-failed-exec|drop_redundant_commits|keep_redundant_commits)", Progress},
    {"@(sequencer/head|sequencer/abort-safety|info/sparse-checkout|locked)", Progress},
    {"reftable/@(tables.list|*.ref|*.log|*.lock)", Transient},
});

constexpr auto commonFiles = std::to_array<KnownGitFile>({
    {"objects/pack/pack-+([0-9a-f]).@(pack|idx)", Object},
    {"objects/pack/loose-+([0-9a-f]).@(pack|idx)", Object},
    {"objects/pack/*", Transient},
    {"objects/info/@(packs|commit-graph|commit-graph.lock|commit-graphs/*)", Transient},
    {"objects/@(tmp_*|maintenance.lock|[0-9a-f][0-9a-f]/tmp_*)", Transient},
    {"@(objects/info/packs|info/refs|shallow|sharedindex)_??????", Transient},
    {"packed-refs", PackedRefs},
    {"shallow", Shallow},
    {"@(config.lock|packed-refs.lock|packed-refs.new|shallow.lock|gc.pid|gc.pid.lock|gc.log|gc.log.lock|info/refs)",
     Transient},
    {"rr-cache/+([0-9a-f])/@(preimage|postimage|thisimage)?(.+([0-9]))", Transient},
    {"lfs/@(tmp|cache|incomplete|logs)/*", Transient},
    {"lfs/objects/[0-9a-f][0-9a-f]/[0-9a-f][0-9a-f]/+([0-9a-f])", Plain},
    {"@(description|info/exclude)", Plain},
    {"hooks/+([a-z-]).sample", Plain},
});

/// By hand, since most files are these.
bool isLooseObject(std::string_view path) {
    constexpr std::string_view folder = "objects/";
    const auto isHex = [](std::string_view text) { return text.find_first_not_of("0123456789abcdef") == text.npos; };
    if (!path.starts_with(folder)) {
        return false;
    }
    path.remove_prefix(folder.size());
    return (path.size() == 41 || path.size() == 65) && path[2] == '/' && isHex(path.substr(0, 2)) &&
           isHex(path.substr(3));
}

GitFileKind kindAmong(const auto& known, std::string_view path) {
    const std::string text(path);
    const auto found = std::ranges::find_if(
        known, [&](const KnownGitFile& file) { return ::fnmatch(file.pattern, text.c_str(), FNM_EXTMATCH) == 0; });
    return found == known.end() ? Unknown : found->kind;
}

} // namespace

GitFileKind gitFileKind(std::string_view path) {
    if (isLooseObject(path)) {
        return Object;
    }
    const auto prefix = worktreePrefixOf(path);
    path.remove_prefix(prefix.size());
    const GitFileKind kind = kindAmong(worktreeFiles, path);
    if (kind == Ref && path != "HEAD" && !isValidRefName(path)) {
        return Unknown;
    }
    return kind == Unknown && prefix.empty() ? kindAmong(commonFiles, path) : kind;
}

bool isKnownGitFolder(std::string_view path) {
    const std::string folder = std::string(path) + "/";
    const std::string own = folder.substr(worktreePrefixOf(folder).size());
    constexpr const char* known =
        "?(@(objects|refs|logs|rr-cache|lfs)/*|@(worktrees|info|reftable|rebase-merge|sequencer)/)";
    return ::fnmatch(known, own.c_str(), FNM_EXTMATCH) == 0;
}

std::string_view worktreePrefixOf(std::string_view path) {
    constexpr std::string_view folder = "worktrees/";
    const auto end = path.starts_with(folder) ? path.find('/', folder.size()) : std::string_view::npos;
    return end == std::string_view::npos ? std::string_view() : path.substr(0, end + 1);
}

bool isValidRefName(std::string_view name) {
    const auto holds = [&](std::string_view part) { return name.find(part) != std::string_view::npos; };
    const auto isControl = [](unsigned char letter) { return letter <= ' ' || letter == 0x7f; };
    return name.starts_with("refs/") && std::ranges::none_of(name, isControl) &&
           name.find_first_of("~^:?*[\\") == std::string_view::npos &&
           std::ranges::none_of(std::array{"..", "//", "/.", "@{", ".lock/"}, holds) && !name.ends_with('/') &&
           !name.ends_with('.') && !name.ends_with(".lock");
}

} // namespace sandboxd::files
