#pragma once

#include "daemon/changes/change.hpp"
#include "daemon/changes/patch.hpp"
#include "daemon/git/git_summary.hpp"

#include <functional>

// What a review asks of the store, and what it answers. An `id` is a sandbox's name, a run's id, or a start of a run's
// id that no other shares. `paths` are absolute, and select what is at or below them; with none, all is selected.
namespace sandboxd::files {

struct ReviewedChange {
    /// The overlaid directory.
    std::string directory;
    Change change;
    std::optional<std::string> conflict;
    std::optional<std::string> renamedFrom;
    std::optional<LineCounts> lines;
    /// The topmost path at or above it that the host's git ignores.
    std::optional<std::string> ignored;
};

struct DiffRequest {
    std::string id;
    std::vector<HostPath> paths;
    std::optional<PatchStyle> patch;
    /// Also finds `lines` and `ignored`.
    bool details = false;
    /// Gets each change, if it is set.
    std::function<void(ReviewedChange)> onChange;
    /// Gets the patch in pieces of whole lines.
    std::function<void(std::string)> onPatch;
};

struct DiffResult {
    std::string id;
    std::optional<HostPath> patchRoot;
    /// By git directory.
    std::vector<std::pair<HostPath, GitSummary>> repositories;
    std::optional<std::string> digest;
    std::vector<std::string> notices;
};

struct ApplyRequest {
    std::string id;
    std::vector<HostPath> paths;
    bool includeFlagged = false;
    bool overwrite = false;
    /// What the run's record says, if there is one.
    std::optional<std::string> recordedDigest;
};

/// Of an apply, an undo or a discard.
struct EditResult {
    std::string id;
    std::uint64_t done = 0;
    std::vector<ReviewedChange> held;
    std::vector<ReviewedChange> refused;
    /// How many changes are pending now.
    std::uint64_t remaining = 0;
    std::vector<std::string> notices;
};

} // namespace sandboxd::files
