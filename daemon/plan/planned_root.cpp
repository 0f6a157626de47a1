#include "daemon/plan/planned_root.hpp"

#include "common/sys/error.hpp"

#include <deque>
#include <fmt/format.h>

namespace sandboxd {
namespace {

constexpr int maxLinksInside = 40;

} // namespace

FileKind PlannedRoot::kindOnHost(const HostPath& path) const {
    const HostFile file = files_.inspect(path);
    return file.links.empty() ? file.kind : FileKind::Link;
}

FileKind PlannedRoot::kindOf(const RootEntry& entry) const {
    switch (entry.kind) {
    case EntryKind::File:
        return FileKind::Regular;
    case EntryKind::Link:
        return FileKind::Link;
    case EntryKind::EgressSocket:
        return FileKind::Other;
    default:
        return entry.identity ? kindOnHost(entry.source) : FileKind::Directory;
    }
}

PlannedFile PlannedRoot::look(const SandboxPath& path) const {
    const RootEntry* mount = layout_.mountOf(path);
    PlannedFile file{.path = path};
    if (mount != nullptr && showsHost(*mount)) {
        const std::string_view below = pathBelow(path.string(), mount->inside.string());
        file.host = below.empty() ? HostPath(mount->source) : HostPath(mount->source) / below;
    }
    if (const RootEntry* entry = layout_.at(path)) {
        file.kind = kindOf(*entry);
        file.host = entry == mount ? file.host : std::nullopt;
    } else if (layout_.hasBelow(path)) {
        file.kind = FileKind::Directory;
    } else {
        file.kind = file.host ? kindOnHost(*file.host) : FileKind::Missing;
        const bool stored =
            mount != nullptr && (mount->kind == EntryKind::Scratch || mount->kind == EntryKind::Overlay);
        file.uncertain = (stored && (usedBefore_ || !mount->layer.empty())) || isWithin(path.string(), "/proc") ||
                         isWithin(path.string(), "/dev") || isWithin(path.string(), cgroupMountPoint);
    }
    return file;
}

PlannedFile PlannedRoot::follow(const HostPath& absolute) const {
    std::deque<HostPath> rest(absolute.begin(), absolute.end());
    PlannedFile at{.kind = FileKind::Directory};
    for (int followed = 0; !rest.empty();) {
        const HostPath name = std::move(rest.front());
        rest.pop_front();
        const HostPath here = at.path.string();
        const SandboxPath next((here / name).lexically_normal().native());
        if (at.kind != FileKind::Directory) {
            at = {.path = next, .uncertain = at.uncertain};
            continue;
        }
        PlannedFile found = look(next);
        if (found.kind != FileKind::Link) {
            at = std::move(found);
        } else if (++followed > maxLinksInside) {
            return {.path = next};
        } else {
            const HostPath target = found.host ? files_.linkTarget(*found.host) : layout_.at(next)->source;
            rest.insert(rest.begin(), target.begin(), target.end());
        }
    }
    return at;
}

void PlannedRoot::checkMountPoint(const RootEntry& entry) const {
    const RootEntry* above = layout_.above(entry.inside);
    if (above == nullptr || above->kind == EntryKind::Directory || above->kind == EntryKind::Scratch) {
        return;
    }
    constexpr const char* elsewhere = "choose a path in the sandbox with no file or symbolic link among its parents";
    if (kindOf(*above) != FileKind::Directory) {
        throw Error(above->inside.string() + " is a file or a symbolic link", elsewhere);
    }
    // A View gets its mount points from a layer of ours, and what is made up is covered by a mount above it.
    if ((above->kind != EntryKind::Bind && above->kind != EntryKind::Overlay) || !isMount(entry)) {
        return;
    }
    HostPath host = above->source;
    FileKind kind = FileKind::Directory;
    for (const HostPath& name : HostPath(pathBelow(entry.inside.string(), above->inside.string()))) {
        kind = kindOnHost(host /= name);
        if (kind == FileKind::Link) {
            throw Error(fmt::format("\"{}\" is a symbolic link", name.native()), elsewhere);
        }
        // The copy that serves for an overlay is scratch, where a mount point can be made.
        if (kind == FileKind::Missing && above->kind == EntryKind::Overlay && !above->writable) {
            return;
        }
        if (kind == FileKind::Missing) {
            throw Error(
                fmt::format("\"{}\" does not exist in the host directory that is mounted above it", name.native()),
                "create it there, or choose another path inside");
        }
    }
    if ((kind == FileKind::Directory) != (kindOf(entry) == FileKind::Directory)) {
        throw Error("the source and the mount point must both be directories, or both be files");
    }
}

void PlannedRoot::checkMountPoints() const {
    for (const auto& [inside, entry] : layout_.all()) {
        try {
            checkMountPoint(entry);
        } catch (const Error& error) {
            throw Error(fmt::format("cannot set up {} in the sandbox: {}", inside.string(), error.what()));
        }
    }
}

} // namespace sandboxd
