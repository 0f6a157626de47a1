#pragma once

#include "common/rpc/changes_messages.hpp"
#include "daemon/changes/change.hpp"

// One run's changes are a directory. Its file `index` has one JSON text a line: the header, then each change.
// Beside it lie the contents of the changed files (`blobName`).
namespace sandboxd::files {

struct ChangeHeader {
    int version = 1;
    rpc::PendingChanges summary;
    /// The name under which `apply` prepares an entry on the host.
    std::string draft;
    std::vector<std::string> notices;
};

struct ChangeSet {
    ChangeHeader header;
    /// Sorted by overlay, then by path.
    std::vector<Change> changes;

    [[nodiscard]] const HostPath& directoryOf(const Change& change) const {
        return header.summary.directories.at(change.overlay);
    }
};

/// Replaces the index whole or not at all.
void writeIndex(const HostPath& folder, const ChangeSet& set);

/// These throw for a damaged index, and for one of another version.
ChangeHeader readIndexHeader(const HostPath& folder);
ChangeSet readIndex(const HostPath& folder);

/// Throws unless the file's contents are stored whole.
Fd openBlob(int folder, std::size_t overlay, const Node& file);

} // namespace sandboxd::files
