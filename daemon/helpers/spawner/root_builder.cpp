#include "daemon/helpers/spawner/root_builder.hpp"

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "common/sys/unix_socket.hpp"
#include "daemon/helpers/helper.hpp"
#include "daemon/helpers/mount_calls.hpp"
#include "daemon/helpers/spawner/stage.hpp"
#include "daemon/helpers/system_entries.hpp"

#include <algorithm>
#include <fcntl.h>
#include <sys/xattr.h>
#include <unistd.h>

namespace sandboxd::jail {
namespace {

struct Source {
    /// A detached mount for a Bind or a Device, and the directory itself for a View or an Overlay.
    Fd file;
    bool isDirectory = true;
    /// For what is kept on disk.
    Fd layer;
};

Source openSource(const RootEntry& entry) {
    Fd layer = entry.layer.empty() ? Fd() : openFile(entry.layer, O_PATH | O_DIRECTORY);
    if (!entry.identity || entry.kind == EntryKind::Mask) {
        return {.layer = std::move(layer)};
    }
    Fd file = openWithoutLinks(entry.source, O_PATH);
    const struct stat status = statOf(file.get());
    if (FileIdentity{status.st_dev, status.st_ino} != *entry.identity) {
        throw Error(entry.source + " was replaced while the sandbox was being made", "try again");
    }
    if (entry.kind == EntryKind::Device) {
        file = copyTree(file.get(), deviceMount);
    } else if (entry.kind == EntryKind::Bind) {
        file = copyTree(file.get(), entry.writable ? writableMount : readOnlyMount);
    }
    return {std::move(file), S_ISDIR(status.st_mode), std::move(layer)};
}

bool isDirectory(const Fd& file) {
    return S_ISDIR(statOf(file.get()).st_mode);
}

/// Without them the kernel mounts an overlay all the same, and then fails to remove a directory in it.
bool takesUserAttributes(const Fd& directory) {
    constexpr const char* name = "user.sandboxd";
    return ::fsetxattr(directory.get(), name, "", 0, 0) == 0 && ::fremovexattr(directory.get(), name) == 0;
}

bool liesOnScratch(const RootEntry& entry) {
    return (entry.kind == EntryKind::File || entry.kind == EntryKind::Link) && entry.writable;
}

class RootBuilder {
public:
    RootBuilder(const JailSpec& spec, const std::vector<Fd>& systemTrees)
        : entries_(spec.root), systemTrees_(systemTrees), sources_(openSources()), stage_(spec.scratchBytes) {}

    OverlayMounts build() {
        // A View has the skeleton as its top layer, which must be complete before the View is mounted.
        forEach([this](std::uint32_t index) { draw(index); });
        attachSystemTrees();
        forEach([this](std::uint32_t index) { mount(index); });
        stage_.seal();
        return std::move(overlays_);
    }

private:
    [[nodiscard]] bool isCloned(const RootEntry& entry) const { return !systemTrees_.empty() && isSystemEntry(entry); }

    [[nodiscard]] std::vector<Source> openSources() const {
        std::vector<Source> sources;
        std::ranges::transform(entries_, std::back_inserter(sources), [this](const RootEntry& entry) {
            return isCloned(entry) ? Source() : openSource(entry);
        });
        return sources;
    }

    void attachSystemTrees() {
        for (std::size_t index = 0; index < systemTrees_.size(); ++index) {
            attach(systemTrees_[index].get(), stage_.reach(SandboxPath(systemDirectories.at(index)), true).get());
        }
    }

    template <typename Step>
    void forEach(Step step) {
        for (std::uint32_t index = 0; index < entries_.size(); ++index) {
            try {
                if (!isCloned(entries_[index])) {
                    step(index);
                }
            } catch (const Error& error) {
                throw Error("cannot set up " + entries_[index].inside.string() + " in the sandbox: " + error.what());
            }
        }
    }

    void draw(std::uint32_t index) {
        const RootEntry& entry = entries_[index];
        if (liesOnScratch(entry)) {
            return;
        }
        switch (entry.kind) {
        case EntryKind::File:
            writeAll(openFile(stage_.draw(entry.inside, 0), O_WRONLY | O_CREAT | O_EXCL, 0644).get(), entry.source,
                     "it");
            break;
        case EntryKind::Link:
            checked(::symlink(entry.source.c_str(), stage_.draw(entry.inside, 0).c_str()), "link it");
            break;
        case EntryKind::EgressSocket:
            report(MessageType::Listening, index, 0, {listenUnix(stage_.draw(entry.inside, 0)).get()});
            break;
        case EntryKind::Mask:
            if (entry.standIn) {
                stage_.drawStandIn(index, *entry.standIn);
            }
            break;
        default:
            stage_.draw(entry.inside, sources_[index].isDirectory ? S_IFDIR : S_IFREG);
        }
    }

    /// What an earlier command left under that name, or in the way to it, stays.
    void seed(const RootEntry& entry) const {
        try {
            createUnlessPresent(entry);
        } catch (const SystemError& error) {
            if (error.code() != EEXIST && error.code() != ENOTDIR && error.code() != EACCES) {
                throw;
            }
        } catch (const Error&) {
            return; // a link is in the way
        }
    }

    void createUnlessPresent(const RootEntry& entry) const {
        const HostPath path = entry.inside.string();
        const Fd parent = stage_.reach(SandboxPath(path.parent_path().native()), true);
        if (struct stat status{}; ::fstatat(parent.get(), path.filename().c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0) {
            return;
        }
        if (entry.kind == EntryKind::Link) {
            checked(::symlinkat(entry.source.c_str(), parent.get(), path.filename().c_str()), "link it");
        } else {
            writeAll(openBeneath(parent.get(), path.filename(), O_WRONLY | O_CREAT | O_EXCL, 0644).get(), entry.source,
                     "it");
        }
    }

    void mount(std::uint32_t index) {
        if (liesOnScratch(entries_[index])) {
            seed(entries_[index]);
            return;
        }
        const Fd tree = treeFor(index);
        if (!tree) {
            return;
        }
        const Fd mountPoint = stage_.reach(entries_[index].inside, sources_[index].isDirectory);
        try {
            attach(tree.get(), mountPoint.get());
        } catch (const SystemError&) {
            if (isDirectory(mountPoint) != isDirectory(tree)) {
                throw Error("one of it and its mount point is a directory, and the other is not");
            }
            throw;
        }
    }

    Fd treeFor(std::uint32_t index) {
        const RootEntry& entry = entries_[index];
        switch (entry.kind) {
        case EntryKind::Bind:
        case EntryKind::Device:
            return std::move(sources_[index].file);
        case EntryKind::View:
            return view(index);
        case EntryKind::Overlay:
            return overlay(index);
        case EntryKind::Scratch:
            return scratch(index);
        case EntryKind::Mask:
            return entry.optional && !stage_.has(entry.inside)
                       ? Fd()
                       : Stage::mask(entry, index, isDirectory(stage_.reach(entry.inside, false)));
        case EntryKind::Terminals:
            return newFileSystem("devpts", {"ptmxmode=0666", "mode=0620", "max=128"},
                                 MOUNT_ATTR_NOSUID | MOUNT_ATTR_NOEXEC);
        default:
            return {};
        }
    }

    /// The directory `name` of the entry's layer on disk, or else a new one in memory.
    Fd storage(std::uint32_t index, const char* name, mode_t mode) {
        const Fd& layer = sources_[index].layer;
        if (!layer) {
            return stage_.newScratch(mode);
        }
        Fd directory = openBeneath(layer.get(), name, O_RDONLY | O_DIRECTORY);
        checked(::fchmod(directory.get(), mode), "set its mode");
        return directory;
    }

    Fd scratch(std::uint32_t index) {
        const std::string& path = entries_[index].inside.string();
        const Fd directory = storage(index, "files", path.ends_with("/tmp") || path == "/dev/shm" ? 01777 : 0755);
        report(MessageType::Storage, index, 0, {directory.get()});
        Fd tree = copyTree(directory.get(), writableMount);
        if (sources_[index].layer) {
            stage_.own(tree.get());
        }
        return tree;
    }

    Fd view(std::uint32_t index) {
        const Fd top = stage_.reach(entries_[index].inside, true);
        try {
            return newFileSystem(
                "overlay",
                {"userxattr", "lowerdir=" + procPath(top.get()) + ':' + procPath(sources_[index].file.get())},
                readOnlyMount);
        } catch (const SystemError&) {
            report(MessageType::ViewSkipped, index);
            return {};
        }
    }

    Fd overlay(std::uint32_t index) {
        const Fd& lower = sources_[index].file;
        const Fd changes = storage(index, "files", statOf(lower.get()).st_mode & ACCESSPERMS);
        // An entry that is not `writable` in place was planned as a copy.
        if (entries_[index].writable) {
            const Fd work = storage(index, "work", 0700);
            Fd tree = takesUserAttributes(work) ? tryOverlay(lower, changes, work) : Fd();
            if (tree) {
                report(MessageType::Storage, index, 0, {changes.get()});
                overlays_[index] = duplicate(tree.get());
                return tree;
            }
        }
        report(MessageType::CopyWanted, index, 0, {changes.get()});
        expect(MessageType::Copied);
        return copyTree(changes.get(), writableMount);
    }

    static Fd tryOverlay(const Fd& lower, const Fd& upper, const Fd& work) {
        try {
            return newFileSystem("overlay",
                                 {"userxattr", "lowerdir=" + procPath(lower.get()), "upperdir=" + procPath(upper.get()),
                                  "workdir=" + procPath(work.get())},
                                 writableMount);
        } catch (const SystemError&) {
            return {};
        }
    }

    const std::vector<RootEntry>& entries_;
    const std::vector<Fd>& systemTrees_;
    std::vector<Source> sources_;
    Stage stage_;
    OverlayMounts overlays_;
};

} // namespace

OverlayMounts buildRoot(const JailSpec& spec, const std::vector<Fd>& systemTrees) {
    return RootBuilder(spec, systemTrees).build();
}

void mountCgroup(int directory) {
    // The descriptor belongs to the daemon's mount namespace, from which nothing can be copied.
    const Fd source = openWithoutLinks(std::filesystem::read_symlink(procPath(directory)), O_PATH | O_DIRECTORY);
    const Fd mountPoint = openWithoutLinks(std::string(stagedRoot) + cgroupMountPoint, O_PATH | O_DIRECTORY);
    attach(copyTree(source.get(), readOnlyMount).get(), mountPoint.get());
}

} // namespace sandboxd::jail
