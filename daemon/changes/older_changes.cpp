#include "daemon/changes/older_changes.hpp"

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "daemon/changes/layer_edit.hpp"
#include "daemon/changes/renames.hpp"
#include "daemon/tree/contents.hpp"
#include "daemon/tree/whole_tree.hpp"
#include "daemon/workspace/json_lines.hpp"

#include <algorithm>
#include <fcntl.h>
#include <fmt/format.h>
#include <set>
#include <unistd.h>

namespace sandboxd::files {

BOOST_DESCRIBE_STRUCT(Node, (), (kind, mode, bytes, inode, links, modified, touched, target))
BOOST_DESCRIBE_STRUCT(Change, (), (overlay, path, before, after, raced, flagged))

namespace {

struct OlderSummary {
    std::string timestamp;
    std::vector<HostPath> directories;
    std::uint64_t files = 0;
};
BOOST_DESCRIBE_STRUCT(OlderSummary, (), (timestamp, directories, files))

struct OlderHeader {
    int version = 0;
    OlderSummary summary;
    std::string draft;
    std::vector<std::string> notices;
};
BOOST_DESCRIBE_STRUCT(OlderHeader, (), (version, summary, draft, notices))

ChangeHeader upgradedHeader(const OlderHeader& older, const HostPath& folder) {
    ChangeHeader header{.workspace = {.key = folder.filename(), .mounts = 1, .gitSince = 1},
                        .timestamp = older.summary.timestamp,
                        .notices = older.notices,
                        .pendingFiles = older.summary.files,
                        .pendingDirectories = older.summary.directories};
    for (const HostPath& directory : older.summary.directories) {
        header.workspace.overlays.push_back({.host = directory});
    }
    return header;
}

std::string blobName(const Change& change) {
    return fmt::format("{}-{}", change.overlay, change.after->inode);
}

/// A blob that is missing or of another size leaves the change without a file, which `apply` calls damaged.
void adoptBlob(int folder, Change& change, LayerEditor& editor, const Progress& progress) {
    const std::string blob = blobName(change);
    const auto stored = nodeIn(folder, blob);
    if (!stored || stored->bytes != change.after->bytes) {
        return;
    }
    const Fd contents = openRegular(folder, blob, Owner::Workload);
    const int holder = editor.makeRoomFor(change.path);
    const std::string name = leafOf(change.path);
    const Fd copy = ::linkat(folder, blob.c_str(), holder, name.c_str(), 0) == 0
                        ? Fd()
                        : openBeneath(holder, name, O_WRONLY | O_CREAT | O_EXCL, 0600);
    change.fingerprint = fingerprintContents(contents.get(), stored->bytes, progress, copy.get());
    change.after->allocatedBytes = stored->allocatedBytes;
    setModified(holder, name, change.after->modified);
    checked(::fchmodat(holder, name.c_str(), change.after->mode, 0), "set the mode of", change.path);
}

/// Finds the renames, and removes what an interrupted `apply` left on the host.
void meetHost(std::vector<Change>& changes, const HostPath& directory, const std::string& draft, Progress& progress) {
    try {
        DirectoryCursor host(openWithoutLinks(directory, O_PATH | O_DIRECTORY), Owner::Host);
        findRenames(changes, host.root(), progress);
        for (const Change& change : changes) {
            if (const int holder = draft.empty() ? -1 : host.holderOf(change.path); holder >= 0) {
                removeTree(holder, draft);
            }
        }
    } catch (const Error&) {
        return; // out of reach for `apply` too, which says why
    }
}

} // namespace

std::optional<ChangeHeader> readOlderHeader(const HostPath& folder) {
    try {
        const auto older = fromJson<OlderHeader>(LineReader(folder / "index").next());
        return older.version == 1 ? std::optional(upgradedHeader(older, folder)) : std::nullopt;
    } catch (const Error&) {
        return std::nullopt;
    }
}

void upgradeOlderChanges(const HostPath& folder, Progress& progress) {
    LineReader lines(folder / "index");
    const auto older = fromJson<OlderHeader>(lines.next());
    ChangeSet set{.header = upgradedHeader(older, folder)};
    const Fd blobs = openFile(folder, O_RDONLY | O_DIRECTORY);
    const std::string draft = nodeIn(blobs.get(), "applying") ? older.draft : "";
    std::vector<std::vector<Change>> byOverlay(older.summary.directories.size());
    for (std::uint64_t count = 0; count < older.summary.files; ++count) {
        auto change = fromJson<Change>(lines.next());
        if (change.overlay >= byOverlay.size()) {
            throw Error("the index names an unknown directory");
        }
        byOverlay[change.overlay].push_back(std::move(change));
    }
    const WorkspaceFolder workspace(folder);
    std::set<std::string> spent{"applying"};
    for (std::size_t overlay = 0; overlay < byOverlay.size(); ++overlay) {
        LayerEditor editor(workspace, set, overlay);
        for (Change& change : byOverlay[overlay]) {
            if (isA(change.after, FileKind::File)) {
                adoptBlob(blobs.get(), change, editor, progress);
                spent.insert(blobName(change));
            }
        }
        meetHost(byOverlay[overlay], set.directoryOf(overlay), draft, progress);
        std::ranges::move(byOverlay[overlay], std::back_inserter(set.changes));
        editor.conform(progress);
    }
    checked(::syncfs(blobs.get()), "sync", folder.native());
    workspace.writeManifest(set.header.workspace);
    writeIndex(folder, set);
    for (const std::string& name : spent) {
        removeTree(blobs.get(), name);
    }
}

} // namespace sandboxd::files
