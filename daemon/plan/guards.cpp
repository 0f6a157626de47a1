// What stays unreadable or unchangeable within the mounts: the project's `hide` and `protect`, and our own paths.
//
// Each is a host path, and is guarded under every mount that shows it. In a writable mount, the directories above it
// are pinned as mount points: else renaming one would move the file out from under its name, for this run or the next.

#include "common/policy/toolchain_catalog.hpp"
#include "common/sys/error.hpp"
#include "common/text/text.hpp"
#include "daemon/plan/hidden_files.hpp"

#include <algorithm>
#include <fmt/format.h>

namespace sandboxd {
namespace {

constexpr std::size_t maxEntriesOfLinkHolder = 1024;

bool holds(const RootEntry& mount, const HostPath& path) {
    return isWithin(path.native(), mount.source);
}

class Guards {
public:
    explicit Guards(PlanBuilder& builder)
        : builder_(builder), unguarded_(builder.layout), mounts_(builder.layout.entries()) {
        std::erase_if(mounts_, [](const RootEntry& entry) { return !showsHost(entry); });
    }

    void keepUnreachable(const HostFile& file) {
        for (const RootEntry& mount : mounts_) {
            if (isWithin(mount.source, file.path.native())) {
                throw Error(fmt::format("{} cannot be mounted: it would give the workload control of sandboxd or of "
                                        "your session",
                                        mount.source),
                            "use another directory");
            }
        }
        refuseIfExposed(file);
        hide({file});
    }

    void keepUnchangeable(const HostFile& file) {
        for (const RootEntry& mount : mounts_) {
            if (writesHost(mount) && isWithin(mount.source, file.path.native())) {
                throw Error(fmt::format("{} cannot be writable: it holds policies, systemd units or sandboxd itself",
                                        mount.source),
                            "mount it read-only, or as an overlay");
            }
        }
        refuseIfExposed(file);
        protect(file, false);
    }

    /// Else a link that came with the project could choose a guarded path as a mount of its own, or as --out.
    void keepApart(const HostFile& file, bool hidden) const {
        for (const RootEntry& mount : mounts_) {
            if (isWithin(mount.source, file.path.native()) && (hidden || writesHost(mount))) {
                throw Error(fmt::format("{} cannot be mounted in this mode, since the policy {} it", mount.source,
                                        hidden ? "hides" : "protects"),
                            fmt::format("mount something else, or change filesystem.{}",
                                        hidden ? "hide and hidePatterns" : "protect"));
            }
        }
        if (file.exists()) {
            keepFromOut(file.path);
        }
    }

    void keepFromOut(const HostPath& path) const {
        const std::optional<HostPath>& out = builder_.plan.out;
        if (out && (isWithin(path.native(), out->native()) || isWithin(out->native(), path.native()))) {
            throw Error(fmt::format("copying out to {} could overwrite {}", out->native(), path.native()),
                        "copy to a directory of its own");
        }
    }

    void hide(const HiddenFile& hidden) {
        forEachView(hidden.file, [&](const RootEntry& mount, const SandboxPath& inside, const std::string& relative) {
            RootEntry& mask = masks_.emplace_back(fromHost(EntryKind::Mask, inside, hidden.file));
            mask.standIn = hidden.standIn;
            if (OverlayPlan* overlay = overlayOf(mount)) {
                overlay->hidden.push_back(relative);
                mask.optional = true;
            }
            // A pin makes a rename across it fail. What is hidden by name is found again wherever it is moved to,
            // unless a mount around the project lets it be moved out.
            if (hidden.byPath || mount.source != builder_.project) {
                pinParents(mount, relative);
            }
        });
    }

    void protect(const HostFile& file, bool inOverlaysToo) {
        forEachView(file, [&](const RootEntry& mount, const SandboxPath& inside, const std::string& relative) {
            OverlayPlan* overlay = overlayOf(mount);
            if (overlay != nullptr) {
                overlay->sensitive.push_back(relative);
            }
            if (writesHost(mount) || (overlay != nullptr && inOverlaysToo)) {
                protections_.push_back(fromHost(EntryKind::Bind, inside, file));
                pinParents(mount, relative);
            }
        });
    }

    [[nodiscard]] bool canChangeHost() const {
        return builder_.plan.out || !builder_.plan.overlays.empty() || std::ranges::any_of(mounts_, writesHost);
    }

    [[nodiscard]] bool isWritable(const HostPath& path) const {
        return std::ranges::any_of(mounts_,
                                   [&](const RootEntry& mount) { return writesHost(mount) && holds(mount, path); });
    }

    /// From the weakest to the strongest, so that no pin opens what lies within something protected or hidden.
    void apply() {
        if (!absent_.empty()) {
            throw Error("the workload could create what sandboxd or systemd would later trust",
                        "make less of the host writable, or create these first so that they can be guarded: "
                        "mkdir -p -m 700 " +
                            shellWords(absent_));
        }
        for (const auto* entries : {&pins_, &protections_, &masks_}) {
            for (const RootEntry& entry : *entries) {
                const bool covered = std::ranges::any_of(masks_, [&](const RootEntry& mask) {
                    return entry.inside != mask.inside && entry.inside.isWithin(mask.inside);
                });
                const bool frozen = entry.writable && std::ranges::any_of(protections_, [&](const RootEntry& other) {
                                        return entry.inside.isWithin(other.inside);
                                    });
                if (!covered && !frozen) {
                    builder_.layout.put(entry);
                }
            }
        }
        if (!pins_.empty() && builder_.mayUnmount()) {
            builder_.notice("the workload may unmount, so it could rename what is hidden or protected in a writable "
                            "directory; deny umount2 and pivot_root to prevent it");
        }
    }

private:
    void refuseIfExposed(const HostFile& file) {
        for (const HostPath& link : file.links) {
            if (isWritable(link)) {
                throw Error(fmt::format("the workload could replace the link {}, which leads to sandboxd's own {}",
                                        link.native(), file.path.native()),
                            "make less of the host writable");
            }
        }
        if (file.exists() && isWritable(file.path) && builder_.mayUnmount()) {
            throw Error(fmt::format("{} lies in a writable mount, and cannot be protected from a workload that may "
                                    "unmount",
                                    file.path.native()),
                        "move it out of that directory, or use the default runtime and syscall profile");
        }
        if (!file.exists() && isWritable(file.path)) {
            absent_.push_back(file.path);
        }
        keepFromOut(file.path);
    }

    /// Visits each place inside where `file` shows as part of a larger mount.
    template <typename Visit>
    void forEachView(const HostFile& file, Visit visit) {
        for (const RootEntry& mount : mounts_) {
            if (file.exists() && holds(mount, file.path) && file.path != mount.source) {
                const std::string relative(pathBelow(file.path.native(), mount.source));
                const SandboxPath inside = mount.inside / relative;
                if (unguarded_.mountOf(inside)->inside == mount.inside) {
                    visit(mount, inside, relative);
                }
            }
        }
    }

    void pinParents(const RootEntry& mount, const HostPath& relative) {
        for (HostPath parent = relative.parent_path(); writesHost(mount) && !parent.empty();
             parent = parent.parent_path()) {
            pins_.push_back(fromHost(EntryKind::Bind, mount.inside / parent.native(),
                                     builder_.files.inspect(mount.source / parent), true));
        }
    }

    OverlayPlan* overlayOf(const RootEntry& mount) {
        const auto found = std::ranges::find(builder_.plan.overlays, mount.inside, &OverlayPlan::inside);
        return found == builder_.plan.overlays.end() ? nullptr : &*found;
    }

    PlanBuilder& builder_;
    const Layout unguarded_;
    std::vector<RootEntry> mounts_;
    std::vector<RootEntry> pins_;
    std::vector<RootEntry> protections_;
    std::vector<RootEntry> masks_;
    std::vector<std::string> absent_;
};

void guardProject(PlanBuilder& builder, const HostPath& project, Guards& guards) {
    const FilesystemPolicy& filesystem = builder.policy.filesystem;
    for (const HiddenFile& hidden : findHiddenFiles(builder, project)) {
        guards.keepApart(hidden.file, true);
        guards.hide(hidden);
    }
    for (const HostPath& path : builder.repository.neighbours) {
        guards.hide({builder.files.inspect(path), StandIn()});
    }
    const auto isGit = [](const std::string& name) { return name == ".git" || name.starts_with(".git/"); };
    for (const std::string& name : filesystem.protect) {
        HostFile file;
        for (const HostPath& path : pathsInProject(builder, {name})) {
            const HostFile one = builder.files.inspect(path);
            guards.keepApart(one, false);
            guards.protect(one, true);
            file = one.exists() ? one : file;
        }
        if (filesystem.project == ProjectMode::Writable && !isGit(name) && (!file.exists() || !file.links.empty())) {
            builder.notice(fmt::format("filesystem.protect: {} {}", name,
                                       file.exists() ? "is reached by a link, which the workload could replace"
                                                     : "does not exist, so the workload could create it"));
        }
    }
    if (std::ranges::any_of(filesystem.protect, isGit)) {
        for (const HostPath& path : builder.repository.executed) {
            const HostFile file = builder.files.inspect(path);
            guards.keepApart(file, false);
            guards.protect(file, false);
        }
    } else if (filesystem.project == ProjectMode::Writable && !builder.repository.executed.empty()) {
        builder.notice(
            "filesystem.protect leaves git's hooks and config writable, and your own git would run what is put there");
    }
}

/// Dotfile managers and `systemctl link` keep the real files elsewhere.
void guardLinkTargets(const PlanBuilder& builder, Guards& guards) {
    for (const HostPath& holder : builder.own.linkHolders) {
        const bool secret = std::ranges::count(builder.own.unreachable, holder) != 0;
        if (!secret && !guards.canChangeHost()) {
            continue;
        }
        for (const DirectoryEntry& entry : builder.files.list(holder, maxEntriesOfLinkHolder)) {
            const HostFile target =
                entry.kind == FileKind::Link ? builder.files.inspect(holder / entry.name) : HostFile();
            if (target.kind == FileKind::Regular) {
                secret ? guards.hide({target}) : guards.protect(target, false);
            }
        }
    }
}

void guardRepositoryFromOut(const PlanBuilder& builder, const HostPath& out, const Guards& guards) {
    const HostPath own = out / ".git";
    if (std::ranges::count(out, ".git") != 0 || builder.files.inspect(own).exists()) {
        guards.keepFromOut(own);
    }
}

} // namespace

void planGuards(PlanBuilder& builder) {
    Guards guards(builder);
    for (const HostPath& path : builder.own.unreachable) {
        guards.keepUnreachable(builder.files.inspect(path));
    }
    if (guards.canChangeHost()) {
        for (const auto* paths : {&builder.own.unchangeable, &builder.job.loaded.files}) {
            for (const HostPath& path : *paths) {
                guards.keepUnchangeable(builder.files.inspect(path));
            }
        }
    }
    if (builder.job.toolchains && guards.canChangeHost()) {
        for (const HostPath& path : builder.job.toolchains->files) {
            guards.keepUnchangeable(builder.files.inspect(path));
        }
    }
    guardLinkTargets(builder, guards);
    if (builder.plan.out) {
        guardRepositoryFromOut(builder, *builder.plan.out, guards);
    }
    if (builder.project) {
        guardProject(builder, *builder.project, guards);
    }
    guards.apply();
}

} // namespace sandboxd
