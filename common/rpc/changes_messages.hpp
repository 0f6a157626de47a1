#pragma once

#include "common/sys/path.hpp"

#include <boost/describe/class.hpp>
#include <boost/describe/enum.hpp>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace sandboxd::rpc {

/// What one run or named sandbox left in its overlays, neither applied nor discarded yet.
struct PendingChanges {
    /// For a named sandbox, its name.
    std::string runId;
    std::string timestamp;
    std::vector<HostPath> directories;
    std::uint64_t files = 0;
    std::uint64_t bytes = 0;
    bool named = false;
};
BOOST_DESCRIBE_STRUCT(PendingChanges, (), (runId, timestamp, directories, files, bytes, named))

/// What pending changes, and the files kept for `undo`, take in the state directory.
struct ChangesUsage {
    /// Past either bound, no new run gets an overlay.
    std::uint64_t pendingRuns = 0;
    std::uint64_t maxPendingRuns = 0;
    std::uint64_t pendingBytes = 0;
    std::uint64_t maxPendingBytes = 0;
    /// Past either bound, the oldest applies can no longer be undone. The newest always can.
    std::uint64_t undoApplies = 0;
    std::uint64_t maxUndoApplies = 0;
    std::uint64_t undoBytes = 0;
    std::uint64_t maxUndoBytes = 0;
};
BOOST_DESCRIBE_STRUCT(ChangesUsage, (),
                      (pendingRuns, maxPendingRuns, pendingBytes, maxPendingBytes, undoApplies, maxUndoApplies,
                       undoBytes, maxUndoBytes))

struct ChangesList {
    /// Oldest first.
    std::vector<PendingChanges> pending;
};
BOOST_DESCRIBE_STRUCT(ChangesList, (), (pending))

BOOST_DEFINE_ENUM_CLASS(FileKind, File, Directory, Link, Special)
BOOST_DEFINE_ENUM_CLASS(ChangeKind, Added, Changed, Deleted)

struct FileVersion {
    FileKind kind = FileKind::File;
    /// In octal: "644".
    std::string mode;
    std::optional<std::uint64_t> bytes;
    std::optional<std::string> target;
};
BOOST_DESCRIBE_STRUCT(FileVersion, (), (kind, mode, bytes, target))

struct LineCounts {
    std::uint64_t added = 0;
    std::uint64_t removed = 0;
};
BOOST_DESCRIBE_STRUCT(LineCounts, (), (added, removed))

struct ChangedPath {
    /// The overlaid directory, to which `path` is relative.
    HostPath directory;
    std::string path;
    ChangeKind change = ChangeKind::Added;
    std::optional<FileVersion> before;
    std::optional<FileVersion> after;
    /// Why it is applied only on request.
    std::optional<std::string> flagged;
    /// Why it cannot be applied.
    std::optional<std::string> conflict;
    /// A rename is two entries that name each other: the deletion has `renamedTo`, and its target `renamedFrom`.
    std::optional<std::string> renamedFrom;
    std::optional<std::string> renamedTo;
    /// With `details`, for a text file that is not ignored.
    std::optional<LineCounts> lines;
    /// With `details`: the topmost path at or above this one that the host's git ignores. Never set if it is flagged.
    std::optional<std::string> ignored;
    /// It lies in a git directory that is applied as a whole: one of `repositories`.
    std::optional<bool> inRepository;
};
BOOST_DESCRIBE_STRUCT(ChangedPath, (),
                      (directory, path, change, before, after, flagged, conflict, renamedFrom, renamedTo, lines,
                       ignored, inRepository))

struct NewCommit {
    std::string id;
    std::string subject;
};
BOOST_DESCRIBE_STRUCT(NewCommit, (), (id, subject))

struct ChangedRef {
    std::string name;
    std::optional<std::string> before;
    std::optional<std::string> after;
    /// Where `after` goes instead, since both sides moved the ref.
    std::optional<std::string> keptAs;
};
BOOST_DESCRIBE_STRUCT(ChangedRef, (), (name, before, after, keptAs))

/// What a run did to one git repository. It is applied whole or not at all.
struct ChangedRepository {
    /// As a path to apply or discard, it selects all of this.
    HostPath gitDirectory;
    /// The newest of `commitCount`, newest first.
    std::vector<NewCommit> commits;
    std::uint64_t commitCount = 0;
    std::vector<ChangedRef> refs;
    bool indexChanged = false;
    std::optional<std::string> flagged;
    std::optional<std::string> conflict;
};
BOOST_DESCRIBE_STRUCT(ChangedRepository, (),
                      (gitDirectory, commits, commitCount, refs, indexChanged, flagged, conflict))

/// Sent a few times a second during a long call that asked for `progress`.
struct ChangesProgress {
    /// "reading", "comparing", "copying", "syncing", "applying" or "waiting".
    std::string step;
    std::uint64_t done = 0;
    /// 0 if it is not known.
    std::uint64_t total = 0;
};
BOOST_DESCRIBE_STRUCT(ChangesProgress, (), (step, done, total))

/// `Exact` is for `git apply`. `Readable` is for people: it leaves no text out, and shows control characters as
/// escapes.
BOOST_DEFINE_ENUM_CLASS(PatchForm, None, Exact, Readable)

struct ChangesDiffRequest {
    std::string id;
    /// Only changes at or below these absolute paths; with none, all.
    std::vector<HostPath> paths;
    PatchForm patch = PatchForm::None;
    /// Also finds each change's `lines` and `ignored`.
    bool details = false;
    bool progress = false;
    /// Sends the changes and the patch ahead, in `changes.part` notifications. The result holds the rest of both.
    bool stream = false;
    /// False leaves `changes` empty, for a caller that wants only the patch.
    bool listing = true;
};
BOOST_DESCRIBE_STRUCT(ChangesDiffRequest, (), (id, paths, patch, details, progress, stream, listing))

struct ChangesPart {
    std::vector<ChangedPath> changes;
    std::optional<std::string> patch;
};
BOOST_DESCRIBE_STRUCT(ChangesPart, (), (changes, patch))

struct ChangesDiff {
    std::string runId;
    std::vector<ChangedPath> changes;
    std::optional<std::string> patch;
    /// The directory to which the patch's names are relative.
    std::optional<HostPath> patchRoot;
    std::vector<std::string> notices;
    std::vector<ChangedRepository> repositories;
    /// Of all that the run left, as its record has it. A sandbox that is running has none.
    std::optional<std::string> digest;
};
BOOST_DESCRIBE_STRUCT(ChangesDiff, (), (runId, changes, patch, patchRoot, notices, repositories, digest))

struct ChangesApplyRequest {
    std::string id;
    /// Only changes at or below these absolute paths, and the directories that they need; with none, all.
    std::vector<HostPath> paths;
    bool includeFlagged = false;
    /// Replaces files that changed on the host too.
    bool overwrite = false;
    bool progress = false;
};
BOOST_DESCRIBE_STRUCT(ChangesApplyRequest, (), (id, paths, includeFlagged, overwrite, progress))

struct ChangesApplied {
    std::string runId;
    std::uint64_t applied = 0;
    /// Flagged, and not asked for.
    std::vector<ChangedPath> held;
    std::vector<ChangedPath> refused;
    /// How many changes are still pending.
    std::uint64_t remaining = 0;
    std::vector<std::string> notices;
};
BOOST_DESCRIBE_STRUCT(ChangesApplied, (), (runId, applied, held, refused, remaining, notices))

struct ChangesDiscardRequest {
    /// Empty with `all`.
    std::string id;
    /// Only changes at or below these absolute paths, and those that cannot do without them; with none, all.
    std::vector<HostPath> paths;
    /// The changes of every run that has ended. A named sandbox's stay, with a notice.
    bool all = false;
    bool progress = false;
};
BOOST_DESCRIBE_STRUCT(ChangesDiscardRequest, (), (id, paths, all, progress))

struct ChangesDiscarded {
    /// These two are empty with `all`.
    std::string runId;
    std::string timestamp;
    std::vector<HostPath> directories;
    /// How many changes were discarded, and of how many runs.
    std::uint64_t files = 0;
    std::uint64_t runs = 0;
    std::uint64_t remaining = 0;
    std::vector<std::string> notices;
};
BOOST_DESCRIBE_STRUCT(ChangesDiscarded, (), (runId, timestamp, directories, files, runs, remaining, notices))

struct ChangesUndoRequest {
    /// A run, for all of its applies; a named sandbox, for its newest; or "last", for the newest of all.
    std::string id;
    bool progress = false;
};
BOOST_DESCRIBE_STRUCT(ChangesUndoRequest, (), (id, progress))

struct ChangesUndone {
    std::string runId;
    std::uint64_t undone = 0;
    /// These stay applied, and `conflict` says why. A later `undo` tries them again.
    std::vector<ChangedPath> refused;
    /// How many changes are pending now.
    std::uint64_t remaining = 0;
    std::vector<std::string> notices;
};
BOOST_DESCRIBE_STRUCT(ChangesUndone, (), (runId, undone, refused, remaining, notices))

} // namespace sandboxd::rpc
