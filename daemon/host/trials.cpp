#include "daemon/host/trials.hpp"

#include "common/sys/file.hpp"
#include "daemon/host_files/local_files.hpp"
#include "daemon/loop/workers.hpp"
#include "daemon/plan/layout.hpp"
#include "daemon/tree/whole_tree.hpp"

#include <fcntl.h>

namespace sandboxd {
namespace {

Finding overlayFinding(Storage storage, const Jail& jail) {
    Finding finding{.name = "overlay-" + nameOf(storage), .works = jail.notices().empty()};
    const bool onDisk = storage == Storage::Disk;
    if (finding.works) {
        finding.mechanism = onDisk ? "keeps its changes in the state directory" : "keeps its changes on a tmpfs";
    } else {
        finding.reason = std::string("a copy of the project serves, which is slower: ") +
                         (onDisk ? "the state directory's file system" : "this kernel's tmpfs") +
                         " cannot hold an overlay, which needs user xattrs";
        finding.remedy = onDisk ? "put the state directory on ext4, XFS or Btrfs"
                                : "set filesystem.storage to disk, or boot Linux 6.6 or later";
    }
    return finding;
}

Finding namespaceFinding(const Jail& jail) {
    if (!jail.uncapped()) {
        return {
            .name = "namespace-limit", .works = true, .mechanism = "a sandbox can make 128 namespaces of each kind"};
    }
    return {.name = "namespace-limit",
            .reason = jail.uncapped(),
            .remedy = "in a container, make /proc/sys writable; else one sandbox can use up the user's namespaces"};
}

} // namespace

Blueprint trialBlueprint(Runtime runtime, HostPath bubblewrap) {
    return {.jail = {.runtime = runtime,
                     .bubblewrap = std::move(bubblewrap),
                     .root = {madeUp(EntryKind::Terminals, "/dev/pts"), madeUp(EntryKind::Directory, "/proc")},
                     .scratchBytes = 1 << 20,
                     .ownKeyring = false}};
}

Task<std::vector<Finding>> tryStorage(LaunchContext context, HostPath stateDirectory) {
    const HostPath folder = stateDirectory / ("trial-" + newId());
    auto makeFolders = [&] {
        for (const HostPath& path : {folder, folder / "lower", folder / "files", folder / "work"}) {
            ensureOwnDirectory(path);
        }
        return LocalFiles().inspect(folder / "lower");
    };
    const HostFile lower = co_await context.workers.run(makeFolders);

    std::vector<Finding> findings;
    for (const Storage storage : enumValues<Storage>()) {
        Blueprint blueprint = trialBlueprint(Runtime::Native);
        RootEntry& overlay =
            blueprint.jail.root.emplace_back(fromHost(EntryKind::Overlay, SandboxPath("/trial"), lower, true));
        overlay.layer = storage == Storage::Disk ? folder : "";
        Jail jail(context, std::move(blueprint), "trial");
        try {
            co_await jail.prepare(newId());
            findings.push_back(overlayFinding(storage, jail));
            if (storage == Storage::Disk) {
                findings.push_back(namespaceFinding(jail));
            }
        } catch (const std::exception& error) {
            findings.push_back({.name = "overlay-" + nameOf(storage), .reason = error.what()});
        }
        co_await jail.dismantle();
    }
    auto remove = [&] { files::removeTree(openFile(stateDirectory, O_PATH).get(), folder.filename()); };
    co_await context.workers.run(remove);
    co_return findings;
}

} // namespace sandboxd
