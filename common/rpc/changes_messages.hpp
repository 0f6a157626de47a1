#pragma once

#include "common/sys/path.hpp"

#include <boost/describe/class.hpp>
#include <boost/describe/enum.hpp>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace sandboxd::rpc {

/// What one run left in its overlays, neither applied nor discarded yet.
struct PendingChanges {
    std::string runId;
    std::string timestamp;
    std::vector<HostPath> directories;
    std::uint64_t files = 0;
};
BOOST_DESCRIBE_STRUCT(PendingChanges, (), (runId, timestamp, directories, files))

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
};
BOOST_DESCRIBE_STRUCT(ChangedPath, (), (directory, path, change, before, after, flagged, conflict))

/// `Exact` is for `git apply`. `Readable` is for people: it leaves no text out, and shows control characters as
/// escapes.
BOOST_DEFINE_ENUM_CLASS(PatchForm, None, Exact, Readable)

struct ChangesDiffRequest {
    std::string id;
    /// Only changes at or below these absolute paths; with none, all.
    std::vector<HostPath> paths;
    PatchForm patch = PatchForm::None;
};
BOOST_DESCRIBE_STRUCT(ChangesDiffRequest, (), (id, paths, patch))

struct ChangesDiff {
    std::string runId;
    std::vector<ChangedPath> changes;
    std::optional<std::string> patch;
    /// The directory to which the patch's names are relative.
    std::optional<HostPath> patchRoot;
    std::vector<std::string> notices;
};
BOOST_DESCRIBE_STRUCT(ChangesDiff, (), (runId, changes, patch, patchRoot, notices))

struct ChangesApplyRequest {
    std::string id;
    /// Only changes at or below these absolute paths, and the directories that they need; with none, all.
    std::vector<HostPath> paths;
    bool includeFlagged = false;
    /// Replaces files that changed on the host too.
    bool overwrite = false;
};
BOOST_DESCRIBE_STRUCT(ChangesApplyRequest, (), (id, paths, includeFlagged, overwrite))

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

} // namespace sandboxd::rpc
