#pragma once

#include "daemon/changes/change.hpp"
#include "daemon/workspace/workspace_folder.hpp"

#include <functional>

// A set of changes on disk is a folder with the file `index`: one JSON text a line, first the header and then each
// change. `units/SHA256` holds the state of each git unit.
namespace sandboxd::files {

struct StoredUnit {
    std::size_t overlay = 0;
    /// The git directory, in its overlay.
    std::string directory;
    std::string sha256;
    /// Not in the header.
    std::string state;
};

struct ChangeHeader {
    int version = 2;
    /// The workspace, as it was when the changes were found.
    WorkspaceManifest workspace;
    std::string timestamp;
    /// Of all the changes, whatever their state. Empty for those of an older sandboxd.
    std::string digest;
    /// Whether the run's record should have the same digest.
    bool recorded = true;
    /// An undo has added changes of an earlier mount, so the layers are to be conformed and scanned again.
    bool merged = false;
    std::vector<std::string> notices;
    std::vector<StoredUnit> units;

    // `tally` sets these.
    std::uint64_t entries = 0;
    std::uint64_t pendingFiles = 0;
    std::uint64_t pendingBytes = 0;
    std::vector<HostPath> pendingDirectories;

    // Only in an undo record.
    std::string owner;
    std::uint64_t keptBytes = 0;
};

struct ChangeSet {
    ChangeHeader header;
    /// Sorted by overlay, then by path.
    std::vector<Change> changes;

    [[nodiscard]] const HostPath& directoryOf(std::size_t overlay) const {
        return header.workspace.overlays.at(overlay).host;
    }
    [[nodiscard]] std::optional<std::size_t> positionOf(std::size_t overlay, std::string_view path) const;
    [[nodiscard]] const Change* find(std::size_t overlay, std::string_view path) const;
    [[nodiscard]] const Change* findPending(std::size_t overlay, std::string_view path) const;
    [[nodiscard]] bool hasPendingIn(std::size_t overlay) const;
    /// Whether a pending change makes something other than a directory of a directory above `path`.
    [[nodiscard]] bool isReplacedAbove(std::size_t overlay, std::string_view path) const;

    /// SHA-256 of each path and of what the workload left there.
    [[nodiscard]] std::string computeDigest() const;
    void sort();
    void tally();
};

/// What a version takes on a disk.
std::uint64_t storedBytes(const std::optional<Node>& node);

/// Tallies the set, and replaces the index whole or not at all.
void writeIndex(const HostPath& folder, ChangeSet& set);
/// The same for `header.entries` changes that are made one at a time.
void writeIndex(const HostPath& folder, const ChangeHeader& header, const std::function<Change(std::size_t)>& changeAt);
/// These throw for an index that is missing, damaged or of another version.
ChangeHeader readIndexHeader(const HostPath& folder);
ChangeSet readIndex(const HostPath& folder);

} // namespace sandboxd::files
