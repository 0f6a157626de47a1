#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "daemon/changes/change_store.hpp"
#include "daemon/changes/layer_edit.hpp"
#include "daemon/changes/older_changes.hpp"
#include "daemon/tree/syncer.hpp"
#include "daemon/tree/whole_tree.hpp"
#include "daemon/workspace/spare_folder.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

// How the store hands workspaces to sandboxes, and takes them back.
namespace sandboxd::files {

std::shared_ptr<Workspace> ChangeStore::createInMemory(const std::string& id) {
    auto workspace = std::make_shared<Workspace>(id);
    std::ignore = registry_.add({.summary = {.id = id}, .live = workspace});
    return workspace;
}

std::shared_ptr<Workspace> ChangeStore::createOnDisk(const std::string& id, bool named, const SpareFolder* spare) {
    if (id.empty() || id.starts_with('.') || id.find('/') != std::string::npos || id.ends_with(partialSuffix)) {
        throw Error(fmt::format("a workspace cannot be called \"{}\"", id));
    }
    const WorkspaceFolder folder(root_ / id);
    const WorkspaceManifest manifest{.key = unguessableWord(), .named = named};
    const auto workspace = std::make_shared<Workspace>(folder, manifest);
    Claim claim = registry_.add({.summary = {.id = id, .named = named}, .key = manifest.key, .live = workspace});
    try {
        if (spare != nullptr) {
            spare->moveTo(folder.path());
        }
        ensureOwnDirectory(folder.path());
        if (named) { // a run's first mount writes it
            folder.writeManifest(manifest);
            syncDirectory(root_);
        }
    } catch (const Error&) {
        removeLater(retire(claim));
        throw;
    }
    return workspace;
}

std::shared_ptr<Workspace> ChangeStore::reopen(const std::string& name, const std::stop_token& stop) {
    if (const auto entry = registry_.find(name); !entry || !entry->summary.named) {
        throw Error(fmt::format("the files of sandbox {} are missing or damaged, in {}", name, root_.native()),
                    "remove it: sandboxctl rm --force " + name);
    }
    Progress progress(stop);
    Claim claim = registry_.claim(name, progress);
    requireAtRest(claim);
    return handOut(claim, progress);
}

std::shared_ptr<Workspace> ChangeStore::resume(const std::string& idOrPrefix, const std::string& newId,
                                               const std::stop_token& stop) {
    Progress progress(stop);
    Claim claim = registry_.claim(resolve(idOrPrefix).id, progress);
    const std::string formerId = claim.id();
    if (claim.entry.summary.named) {
        throw Error(formerId + " is a named sandbox", "go on in it with: sandboxctl exec " + formerId);
    }
    requireAtRest(claim);
    move(claim, newId);
    try {
        auto workspace = handOut(claim, progress);
        claim.entry.formerId = formerId;
        claim.entry.formerMounts = workspace->manifest().mounts;
        return workspace;
    } catch (...) {
        move(claim, formerId);
        throw;
    }
}

void ChangeStore::move(Claim& claim, const std::string& id) {
    const std::string former = claim.id();
    claim.rename(id);
    if (::rename((root_ / former).c_str(), (root_ / id).c_str()) < 0) {
        const SystemError error(errno, "move the changes of", former);
        claim.rename(former);
        throw Error(error.what());
    }
}

std::shared_ptr<Workspace> ChangeStore::handOut(Claim& claim, Progress& progress) {
    const StoredWorkspace workspace = stored(claim.id());
    std::optional<PendingSet> pending;
    try {
        pending = load(claim, progress);
    } catch (const Error&) { // with too many changes, say, the workload must get the chance to remove some
        pending.reset();
    }
    WorkspaceManifest manifest = workspace.folder().readManifest();
    std::set<std::size_t> changed;
    if (pending) {
        const auto& changes = pending->set.changes;
        manifest.since = nanosecondsNow();
        conform(workspace, pending->set, progress);
        // An older sandboxd took no git baseline, and one taken now would pass the host's work off as undone.
        if (!pending->set.header.digest.empty() &&
            std::ranges::none_of(changes, [](const Change& change) { return change.isPending() && change.unit; })) {
            manifest.gitSince = 0;
        }
    }
    for (std::size_t number = 0; number < manifest.overlays.size(); ++number) {
        if (pending ? pending->set.hasPendingIn(number) : !!workspace.folder().openFiles(number)) {
            changed.insert(number);
        }
    }
    claim.entry.settled = false;
    Workspace::TurnIntoCopy turnIntoCopy;
    if (pending) {
        turnIntoCopy = [folder = workspace.folder()](std::size_t number, Progress& copying) {
            const ChangeSet set = readIndex(folder.path());
            LayerEditor(folder, set, number).turnIntoCopy(copying);
        };
    }
    claim.entry.live = std::make_shared<Workspace>(workspace.folder(), std::move(manifest), std::move(changed),
                                                   std::move(turnIntoCopy));
    return claim.entry.live;
}

ChangeStore::Released ChangeStore::release(Workspace& workspace) {
    workspace.stopListing();
    Claim claim = registry_.claim(workspace.id(), Progress::unwatched());
    const auto kept = std::exchange(claim.entry.live, nullptr);
    if (const std::string formerId = std::exchange(claim.entry.formerId, {});
        !formerId.empty() && workspace.manifest().mounts == claim.entry.formerMounts) {
        move(claim, formerId);
        return {};
    }
    if (workspace.folder()) {
        if (claim.entry.summary.named || !workspace.manifest().overlays.empty()) {
            return releaseFromDisk(claim);
        }
        removeLater(retire(claim));
        return {};
    }
    try {
        PendingSet pending = workspace.manifest().overlays.empty()
                                 ? PendingSet()
                                 : scanHandedOut(workspace, Owner::Workload, Progress::unwatched());
        if (pending.set.header.pendingFiles == 0) {
            claim.erase();
            return {.notices = pending.set.header.notices};
        }
        storeFromMemory(pending, workspace);
        claim.entry.settled = true;
        return announce(claim, pending);
    } catch (...) {
        claim.erase();
        throw;
    }
}

void ChangeStore::storeFromMemory(PendingSet& pending, const Workspace& workspace) {
    const HostPath partial = root_ / (workspace.id() + partialSuffix);
    pending.set.header.workspace.key = unguessableWord();
    try {
        ensureOwnDirectory(partial);
        StoredWorkspace(stateDirectory_, partial).copyIn(pending, [&](std::size_t number) {
            return workspace.openLayer(number);
        });
        checked(::rename(partial.c_str(), (root_ / workspace.id()).c_str()), "store the changes of", workspace.id());
    } catch (...) {
        removeDisposed(partial, {});
        throw;
    }
    background_.post([this](const std::stop_token&) { syncDirectory(root_); });
}

ChangeStore::Released ChangeStore::releaseFromDisk(Claim& claim) {
    const StoredWorkspace workspace = stored(claim.id());
    const bool named = claim.entry.summary.named;
    Released released;
    try {
        if (!named) {
            removeLater(dispose(workspace.folder().scratch()));
        }
        auto pending = workspace.readCurrent(); // it was never mounted
        const bool current = pending.has_value();
        if (!current) {
            pending = workspace.scan(Owner::Workload, Progress::unwatched());
        }
        released = announce(claim, *pending);
        if (released.files == 0 && !named) {
            removeLater(retire(claim));
        } else if (!current) {
            workspace.store(pending->set);
        }
        claim.entry.settled = true;
    } catch (const std::exception& error) {
        released.notices.push_back(
            fmt::format("the changes are kept as {}, but could not be listed yet: {}", claim.id(), error.what()));
    }
    return released;
}

ChangeStore::Released ChangeStore::announce(Claim& claim, const PendingSet& pending) {
    const ChangeHeader& header = pending.set.header;
    claim.entry.note(header);
    Released released{.files = header.pendingFiles, .notices = header.notices};
    if (released.files == 0) {
        return released;
    }
    background_.post([sync = syncingOf(pending)](const std::stop_token&) { sync(); });
    released.digest = header.digest;
    if (!header.workspace.named) {
        released.notices.push_back(fmt::format(
            "{} for review: sandboxctl changes diff {}, then apply or discard",
            released.files == 1 ? "1 change waits" : fmt::format("{} changes wait", released.files), claim.id()));
    }
    return released;
}

std::vector<OverlaySpec> ChangeStore::overlaysOf(const std::string& idOrPrefix) {
    const Claim claim = registry_.claim(resolve(idOrPrefix).id, Progress::unwatched());
    if (claim.entry.live) {
        return claim.entry.live->manifest().overlays;
    }
    const auto older = readOlderHeader(root_ / claim.id());
    return (older ? older->workspace : stored(claim.id()).folder().readManifest()).overlays;
}

void ChangeStore::fork(const std::string& name, const std::string& newName, const std::stop_token& stop) {
    Progress progress(stop);
    Claim source = registry_.claim(name, progress);
    requireAtRest(source);
    const StoredWorkspace original = stored(name);
    conform(original, load(source, progress).set, progress);
    Claim claim = registry_.add({.summary = {.id = newName, .named = true}});
    const WorkspaceFolder copy(root_ / (unguessableWord() + partialSuffix));
    try {
        const Fd lock = original.folder().lock(progress);
        ensureOwnDirectory(copy.path());
        const Fd destination = openFile(copy.path(), O_RDONLY | O_DIRECTORY);
        copyTree(openFile(original.folder().path(), O_PATH | O_DIRECTORY).get(), destination.get(), progress);
        copy.noteCopiesMoved(original.folder());
        WorkspaceManifest manifest = copy.readManifest();
        manifest.key = unguessableWord();
        copy.writeManifest(manifest);
        checked(::syncfs(destination.get()), "sync the files of", newName);
        checked(::rename(copy.path().c_str(), (root_ / newName).c_str()), "store the files of", newName);
        claim.entry = source.entry;
        claim.entry.summary.id = newName;
        claim.entry.key = manifest.key;
    } catch (...) {
        claim.erase();
        removeLater(copy.path());
        throw;
    }
    syncDirectory(root_);
}

void ChangeStore::remove(const std::string& id) {
    if (!registry_.find(id)) {
        return;
    }
    HostPath disposed;
    {
        Claim claim = registry_.claim(id, Progress::unwatched());
        requireAtRest(claim);
        disposed = retire(claim);
    }
    removeDisposed(disposed, {});
}

} // namespace sandboxd::files
