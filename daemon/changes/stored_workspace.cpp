#include "daemon/changes/stored_workspace.hpp"

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "daemon/changes/layer_edit.hpp"
#include "daemon/tree/contents.hpp"
#include "daemon/tree/notices.hpp"
#include "daemon/tree/syncer.hpp"

#include <algorithm>
#include <cerrno>
#include <fcntl.h>
#include <unistd.h>

namespace sandboxd::files {
namespace {

/// False if the file system cannot hold a file of its size.
bool copyInFile(const PendingSet& pending, const Change& change, int holder) {
    const std::string name = leafOf(change.path);
    const Fd copy = openBeneath(holder, name, O_WRONLY | O_CREAT | O_EXCL, 0600);
    try {
        copyContents(pending.openWritten(change.overlay, change.path).get(), copy.get(), change.after->bytes,
                     change.path);
    } catch (const SystemError& error) {
        if (error.code() != EFBIG) {
            throw;
        }
        return false;
    }
    setModified(holder, name, change.after->modified);
    checked(::fchmod(copy.get(), change.after->mode), "set the mode of", change.path);
    return true;
}

void copyInFiles(PendingSet& pending, std::size_t overlay, const WorkspaceFolder& folder, Notices& notices) {
    LayerEditor editor(folder, pending.set, overlay);
    DirectoryCursor copies(folder.openFiles(overlay), Owner::Workload, S_IXUSR);
    std::map<std::uint64_t, const std::string*> linked;
    for (Change& change : pending.set.changes) {
        if (change.overlay != overlay || !isA(change.after, FileKind::File)) {
            continue;
        }
        const int holder = editor.makeRoomFor(change.path);
        if (const auto first = linked.find(change.after->inode);
            first != linked.end() && ::linkat(copies.holderOf(*first->second), leafOf(*first->second).c_str(), holder,
                                              leafOf(change.path).c_str(), 0) == 0) {
            continue;
        }
        if (!copyInFile(pending, change, holder)) {
            notices.add(change.path, "not kept: it is larger than the state directory's file system allows");
            change.state = ChangeState::Dropped;
        } else if (change.after->links > 1) {
            linked[change.after->inode] = &change.path;
        }
    }
    copies.close();
    editor.conform(Progress::unwatched());
}

} // namespace

std::optional<ChangeHeader> StoredWorkspace::currentHeader() const {
    try {
        ChangeHeader header = readIndexHeader(folder_.path());
        return header.workspace.mounts == folder_.readManifest().mounts ? std::optional(header) : std::nullopt;
    } catch (const Error&) {
        return std::nullopt;
    }
}

std::optional<PendingSet> StoredWorkspace::readCurrent() const {
    if (!currentHeader()) {
        return std::nullopt;
    }
    PendingSet pending{.stateDirectory = stateDirectory_, .id = folder_.path().filename()};
    try {
        pending.set = readIndex(folder_.path());
    } catch (const Error&) {
        return std::nullopt;
    }
    pending.set.header.workspace = folder_.readManifest();
    for (std::size_t number = 0; number < pending.set.header.workspace.overlays.size(); ++number) {
        pending.layers.push_back(folder_.openFiles(number));
    }
    return pending;
}

PendingSet StoredWorkspace::scan(Owner owner, Progress& progress) const {
    PendingSet pending{.stateDirectory = stateDirectory_, .id = folder_.path().filename(), .owner = owner};
    WorkspaceManifest& manifest = pending.set.header.workspace = folder_.readManifest();
    ChangeSet earlier;
    try {
        earlier = readIndex(folder_.path());
    } catch (const Error&) {
        manifest.since = manifest.created;
    }
    const auto openLayer = [&](std::size_t number) { return folder_.openLayer(number, manifest.since); };
    findChanges(pending, openLayer, earlier, progress);
    return pending;
}

void StoredWorkspace::conform(const ChangeSet& set, Progress& progress) const {
    for (std::size_t number = 0; number < set.header.workspace.overlays.size(); ++number) {
        if (folder_.openFiles(number) || set.hasPendingIn(number)) {
            LayerEditor(folder_, set, number).conform(progress);
        }
    }
}

void StoredWorkspace::copyIn(PendingSet& pending, const OpenLayer& openLayer) const {
    Notices notices;
    for (std::size_t number = 0; number < pending.layers.size(); ++number) {
        if (pending.layers[number]) {
            copyInFiles(pending, number, folder_, notices);
            openLayer(number).git->save(folder_.gitBaseline(number));
            pending.layers[number] = folder_.openFiles(number);
        }
    }
    std::ranges::move(notices.lines(), std::back_inserter(pending.set.header.notices));
    folder_.writeManifest(pending.set.header.workspace);
    store(pending.set);
}

std::function<void()> syncingOf(const PendingSet& pending) {
    constexpr std::size_t maxSingleChanges = 32;
    const auto layers = std::make_shared<std::vector<Fd>>();
    for (const Fd& layer : pending.layers) {
        layers->push_back(layer ? duplicate(layer.get()) : Fd());
    }
    std::vector<std::pair<std::size_t, std::string>> paths;
    for (const Change& change : pending.set.changes) {
        if (change.isPending() && paths.size() <= maxSingleChanges) {
            paths.emplace_back(change.overlay, isA(change.after, FileKind::File) ? change.path : parentOf(change.path));
        }
    }
    return [layers, paths] {
        Syncer syncer;
        for (const auto& [overlay, path] : paths) {
            const int layer = layers->at(overlay).get();
            if (paths.size() > maxSingleChanges) {
                syncer.addFileSystemOf(layer);
            } else if (const auto node = nodeAt(layer, path);
                       isA(node, FileKind::File) || isA(node, FileKind::Directory)) {
                syncer.add(openBeneath(layer, path, O_PATH).get());
            }
        }
        syncer.finish();
    };
}

} // namespace sandboxd::files
