#include "daemon/jail/spawner/root_builder.hpp"

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "common/sys/unix_socket.hpp"
#include "daemon/jail/helper.hpp"
#include "daemon/jail/spawner/mount_calls.hpp"
#include "daemon/jail/spawner/stage.hpp"

#include <algorithm>
#include <fcntl.h>
#include <unistd.h>

namespace sandboxd::jail {
namespace {

/// A detached mount for a Bind or a Device, and the directory itself for a View or an Overlay.
Fd openSource(const RootEntry& entry) {
    if (!entry.identity || entry.kind == EntryKind::Mask) {
        return {};
    }
    Fd source = openWithoutLinks(entry.source, O_PATH);
    const struct stat status = statOf(source.get());
    if (FileIdentity{status.st_dev, status.st_ino} != *entry.identity) {
        throw Error(entry.source + " was replaced while the sandbox was being made", "try again");
    }
    if (entry.kind == EntryKind::Device) {
        return copyTree(source.get(), deviceMount);
    }
    if (entry.kind == EntryKind::Bind) {
        return copyTree(source.get(), entry.writable ? writableMount : readOnlyMount);
    }
    return source;
}

bool isDirectory(const Fd& file) {
    return S_ISDIR(statOf(file.get()).st_mode);
}

HostPath nameIn(const Fd& directory, const SandboxPath& path) {
    return procPath(directory.get()) / HostPath(path.string()).filename();
}

class RootBuilder {
public:
    RootBuilder(const JailSpec& spec, std::vector<Fd> sources)
        : entries_(spec.root), sources_(std::move(sources)), stage_(spec.scratchBytes) {}

    void build() {
        // A View has the skeleton as its top layer, which must be complete before the View is mounted.
        forEach([this](std::uint32_t index) { draw(index); });
        forEach([this](std::uint32_t index) { mount(index); });
        stage_.seal();
    }

private:
    template <typename Step>
    void forEach(Step step) {
        for (std::uint32_t index = 0; index < entries_.size(); ++index) {
            try {
                step(index);
            } catch (const Error& error) {
                throw Error("cannot set up " + entries_[index].inside.string() + " in the sandbox: " + error.what());
            }
        }
    }

    [[nodiscard]] Fd parentOf(const SandboxPath& path) const {
        return stage_.reach(SandboxPath(HostPath(path.string()).parent_path().native()), true);
    }

    void draw(std::uint32_t index) {
        const RootEntry& entry = entries_[index];
        switch (entry.kind) {
        case EntryKind::File:
            writeAll(openFile(procPath(stage_.reach(entry.inside, false).get()), O_WRONLY).get(), entry.source, "it");
            break;
        case EntryKind::Link:
            checked(::symlink(entry.source.c_str(), nameIn(parentOf(entry.inside), entry.inside).c_str()), "link it");
            break;
        case EntryKind::EgressSocket:
            report(Word::Listening, index, 0, {listenUnix(nameIn(parentOf(entry.inside), entry.inside)).get()});
            break;
        case EntryKind::Mask:
            break;
        default:
            std::ignore = stage_.reach(entry.inside, !sources_[index] || isDirectory(sources_[index]));
        }
    }

    void mount(std::uint32_t index) {
        const RootEntry& entry = entries_[index];
        if (const Fd tree = treeFor(index)) {
            const Fd mountPoint = stage_.reach(entry.inside, isDirectory(tree));
            if (isDirectory(mountPoint) != isDirectory(tree)) {
                throw Error("one of it and its mount point is a directory, and the other is not");
            }
            attach(tree.get(), mountPoint.get());
        }
    }

    Fd treeFor(std::uint32_t index) {
        const RootEntry& entry = entries_[index];
        switch (entry.kind) {
        case EntryKind::Bind:
        case EntryKind::Device:
            return std::move(sources_[index]);
        case EntryKind::View:
            return view(index);
        case EntryKind::Overlay:
            return overlay(index);
        case EntryKind::Scratch:
            return scratch(index);
        case EntryKind::Mask:
            return Stage::mask(isDirectory(stage_.reach(entry.inside, false)));
        case EntryKind::Terminals:
            return newFileSystem("devpts", {"ptmxmode=0666", "mode=0620", "max=128"},
                                 MOUNT_ATTR_NOSUID | MOUNT_ATTR_NOEXEC);
        default:
            return {};
        }
    }

    Fd scratch(std::uint32_t index) {
        const std::string& path = entries_[index].inside.string();
        const Fd directory = stage_.newScratch(path.ends_with("/tmp") || path == "/dev/shm" ? 01777 : 0755);
        report(Word::Storage, index, 0, {directory.get()});
        return copyTree(directory.get(), writableMount);
    }

    Fd view(std::uint32_t index) {
        const Fd top = stage_.reach(entries_[index].inside, true);
        try {
            return newFileSystem(
                "overlay", {"userxattr", "lowerdir=" + procPath(top.get()) + ':' + procPath(sources_[index].get())},
                readOnlyMount);
        } catch (const SystemError&) {
            report(Word::ViewSkipped, index);
            return {};
        }
    }

    Fd overlay(std::uint32_t index) {
        const Fd& lower = sources_[index];
        const Fd changes = stage_.newScratch(statOf(lower.get()).st_mode & ACCESSPERMS);
        // An entry that is not `writable` in place was planned as a copy.
        if (entries_[index].writable) {
            const Fd work = stage_.newScratch(0700);
            Fd tree = tryOverlay(lower, changes, work);
            if (tree) {
                report(Word::Storage, index, 0, {changes.get()});
                return tree;
            }
        }
        report(Word::CopyWanted, index, 0, {changes.get()});
        expect(Word::Copied);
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
    std::vector<Fd> sources_;
    Stage stage_;
};

} // namespace

void buildRoot(const JailSpec& spec) {
    std::vector<Fd> sources;
    std::ranges::transform(spec.root, std::back_inserter(sources), openSource);
    RootBuilder(spec, std::move(sources)).build();
}

void mountCgroup(int directory) {
    // The descriptor belongs to the daemon's mount namespace, from which nothing can be copied.
    const Fd source = openWithoutLinks(std::filesystem::read_symlink(procPath(directory)), O_PATH | O_DIRECTORY);
    const Fd mountPoint = openWithoutLinks(std::string(stagedRoot) + cgroupMountPoint, O_PATH | O_DIRECTORY);
    attach(copyTree(source.get(), readOnlyMount).get(), mountPoint.get());
}

} // namespace sandboxd::jail
