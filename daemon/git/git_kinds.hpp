#pragma once

#include <string_view>

// The regular files of a git directory that are known to be harmless. Git may run or obey any other, and any link.
namespace sandboxd::files {

enum class GitFileKind {
    /// A loose object, a pack or a pack's index.
    Object,
    /// HEAD, or a loose ref.
    Ref,
    PackedRefs,
    Reflog,
    /// The index, or the shared part of a split one.
    Index,
    /// The commits at which a shallow clone ends.
    Shallow,
    /// What an unfinished merge, cherry-pick or revert leaves for the next commit.
    Unfinished,
    /// The progress of a rebase or of several cherry-picks, and the like. It is harmless where git wrote it, but is
    /// not merged.
    Progress,
    /// What such work has yet to do. It is as harmless as its lines are.
    Commands,
    /// Locks, caches and notes of the last command, which git does without or makes again.
    Transient,
    /// Data that means the same whatever the refs are.
    Plain,
    Unknown,
};

/// `path` is relative to a git directory. A submodule's is one of its own, so all below `modules` is unknown.
GitFileKind gitFileKind(std::string_view path);

/// Whether git, or Git LFS, makes a directory at `path` for files of the known kinds.
bool isKnownGitFolder(std::string_view path);

/// "worktrees/NAME/" for a path at or below that, and else "".
std::string_view worktreePrefixOf(std::string_view path);

/// By the rules of git-check-ref-format(1).
bool isValidRefName(std::string_view name);

} // namespace sandboxd::files
