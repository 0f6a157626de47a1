// The host paths that the policy, the caller and a manifest bring in.

#include "common/sys/error.hpp"
#include "daemon/plan/missing.hpp"
#include "daemon/plan/plan_builder.hpp"

#include <algorithm>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <system_error>

namespace sandboxd {
namespace {

constexpr std::size_t maxMounts = 256;
constexpr std::size_t maxEntriesSearchedForLinks = 512;

struct Mount {
    MountMode mode;
    HostFile source;
    SandboxPath inside;
};

HostFile existingSource(const PlanBuilder& builder, const HostPath& path, const char* remedy) {
    HostFile source = builder.files.inspect(path);
    if (!source.exists()) {
        throw Error(fmt::format("cannot mount {}: {}", path.native(), std::generic_category().message(source.error)),
                    remedy);
    }
    return source;
}

SandboxPath destinationOf(const MountRequest& mount, const Policy& policy) {
    const bool readOnly = mount.mode == MountMode::ReadOnly;
    std::vector<SandboxPath> allowed = readOnly ? policy.filesystem.readOnly : std::vector<SandboxPath>();
    allowed.insert(allowed.end(), policy.filesystem.writable.begin(), policy.filesystem.writable.end());
    const char* key = readOnly ? "filesystem.readOnly" : "filesystem.writable";
    if (allowed.empty()) {
        throw Error(fmt::format("policy \"{}\" has no place for {}", policy.id, mount.host.native()),
                    fmt::format("add a path to its {}", key));
    }
    SandboxPath inside = mount.inside.value_or(allowed.front());
    if (std::ranges::none_of(allowed, [&](const SandboxPath& place) { return inside.isWithin(place); })) {
        std::vector<std::string> places;
        std::ranges::transform(allowed, std::back_inserter(places), &SandboxPath::string);
        throw Error(
            fmt::format("policy \"{}\" allows no {} mount at {}", policy.id, nameOf(mount.mode), inside.string()),
            fmt::format("mount it at or under {}, or add the path to {}", fmt::join(places, " or "), key));
    }
    return inside;
}

void addProject(PlanBuilder& builder, std::vector<Mount>& mounts) {
    const std::optional<HostFile> found = findProject(builder);
    if (!found) {
        return;
    }
    const HostFile& project = *found;
    const ProjectMode asked = builder.policy.filesystem.project;
    const MountMode mode = asked == ProjectMode::ReadOnly  ? MountMode::ReadOnly
                           : asked == ProjectMode::Overlay ? MountMode::Overlay
                                                           : MountMode::Writable;
    builder.project = project.path;
    mounts.push_back({mode, project, SandboxPath(project.path.native())});
    builder.repository = builder.files.repository(project.path);
    for (const HostPath& directory : builder.repository.outside) {
        if (!isHomeOrAbove(builder, directory)) {
            mounts.push_back({mode, builder.files.inspect(directory), SandboxPath(directory.native())});
        }
    }
    if (mode == MountMode::Writable) {
        builder.plan.audited = project.path;
        std::ranges::copy(builder.repository.notices, std::back_inserter(builder.plan.notices));
    }
}

void addPolicyMounts(const PlanBuilder& builder, std::vector<Mount>& mounts) {
    for (const PolicyMount& mount : builder.policy.filesystem.mounts) {
        const HostPath host = expandHome(mount.host, builder.own);
        if (mount.optional && !builder.files.inspect(host).exists()) {
            builder.caveat(fmt::format("the optional mount {} does not exist", host.native()));
            continue;
        }
        mounts.push_back({mount.mode, existingSource(builder, host, "create it, or mark the mount \"optional: true\""),
                          mount.inside.value_or(SandboxPath(host.lexically_normal().native()))});
    }
}

void noteUntrustedPlaces(PlanBuilder& builder, const std::vector<Mount>& mounts) {
    const RunRequest& request = builder.job.request;
    for (const auto& directory : {request.cwd, request.workload, builder.project}) {
        if (directory && !isHomeOrAbove(builder, builder.files.inspect(*directory).path)) {
            builder.untrusted.push_back(builder.files.inspect(*directory).path);
        }
    }
    for (const Mount& mount : mounts) {
        if (mount.mode != MountMode::ReadOnly) {
            builder.untrusted.push_back(mount.source.path);
        }
    }
}

/// A link in a place that a workload could write, or that came with its code, must not lead out of that place.
void refusePlantedLinks(const PlanBuilder& builder, const std::vector<Mount>& mounts,
                        const std::optional<HostFile>& out) {
    const RunRequest& request = builder.job.request;
    // A service's directory was resolved when it was brought up, so any link on the way has been made since.
    if (builder.job.service && request.workload && !builder.files.inspect(*request.workload).links.empty()) {
        throw Error(request.workload->native() + " is now reached through a link, which a workload could have made",
                    "if you moved it, bring the service down, and up again from its new place");
    }
    std::vector<HostFile> sources(out ? 1 : 0, out.value_or(HostFile()));
    std::ranges::transform(mounts, std::back_inserter(sources), &Mount::source);
    for (const HostFile& source : sources) {
        for (const HostPath& link : source.links) {
            if (std::ranges::any_of(builder.untrusted, [&](const HostPath& place) {
                    return isWithin(link.native(), place.native()) && !isWithin(source.path.native(), place.native());
                })) {
                throw Error(fmt::format("{} is a link that a workload could have made, and it leads to {}",
                                        link.native(), source.path.native()),
                            "name that path itself if you mean it, or set filesystem.followSymlinks");
            }
        }
    }
}

void place(PlanBuilder& builder, const Mount& mount) {
    if (isReserved(mount.inside)) {
        throw Error(fmt::format("nothing can be mounted at {}: the sandbox has its own", mount.inside.string()),
                    "choose another path inside");
    }
    if (mount.source.kind == FileKind::Device) {
        throw Error(fmt::format("{} is a device", mount.source.path.native()), "list it in devices.allow instead");
    }
    if (mount.mode != MountMode::Overlay) {
        builder.layout.putOver(
            fromHost(EntryKind::Bind, mount.inside, mount.source, mount.mode == MountMode::Writable));
        if (mount.mode == MountMode::Writable) {
            builder.caveat(
                fmt::format("{} is a writable host directory, and has no quota", mount.source.path.native()));
        }
        return;
    }
    if (mount.source.kind != FileKind::Directory) {
        throw Error(fmt::format("an overlay needs a directory, and {} is not one", mount.source.path.native()),
                    "name the directory that holds it");
    }
    // An overlay cannot copy up a file of another user or group, so such a tree is copied whole.
    builder.layout.putOver(fromHost(EntryKind::Overlay, mount.inside, mount.source, mount.source.own));
    builder.plan.overlays.push_back({.inside = mount.inside, .host = mount.source.path});
}

/// Else the system's program of the same name would run in its place, silently.
void warnOfDanglingLink(const PlanBuilder& builder, const Mount& mount) {
    for (const char* folder : {"", "bin"}) {
        for (const DirectoryEntry& entry : builder.files.list(mount.source.path / folder, maxEntriesSearchedForLinks)) {
            if (entry.kind != FileKind::Link) {
                continue;
            }
            const HostPath link = mount.source.path / folder / entry.name;
            const HostPath inside =
                (HostPath(mount.inside.string()) / folder / builder.files.linkTarget(link)).lexically_normal();
            const RootEntry* reached = builder.layout.mountOf(SandboxPath(inside.native()));
            const HostFile target = builder.files.inspect(link);
            if (target.exists() && !isWithin(target.path.native(), "/usr") &&
                (reached == nullptr || !showsHost(*reached))) {
                builder.notice(
                    fmt::format("{} is a link to {}, outside what is mounted; mount that too if it is needed",
                                link.native(), target.path.native()));
                return;
            }
        }
    }
}

/// Such an entry can come with a download, so it is not followed unasked.
void warnOfAlternates(const PlanBuilder& builder) {
    const PlannedRoot root(builder.layout, builder.files, false);
    for (const HostPath& store : builder.repository.alternates) {
        if (const PlannedFile inside = root.follow(store); inside.kind == FileKind::Missing) {
            builder.notice(
                fmt::format("the repository borrows objects from {}, which is not mounted, so git may fail. If "
                            "you trust the workload with them: {}",
                            store.native(), mountFlag(builder.files.inspect(store).path, inside.path)));
        }
    }
}

} // namespace

HostPath expandHome(const std::string& path, const OwnPaths& own) {
    return path.starts_with('~') ? HostPath(own.home.native() + path.substr(1)) : HostPath(path);
}

void planMounts(PlanBuilder& builder) {
    const RunRequest& request = builder.job.request;
    if (request.mounts.size() > maxMounts) {
        throw Error(fmt::format("a run may have at most {} mounts", maxMounts), "mount a directory that holds them");
    }
    std::vector<Mount> mounts;
    addProject(builder, mounts);
    if (request.workload) {
        mounts.push_back({MountMode::ReadOnly, existingSource(builder, *request.workload, "check the path"),
                          manifestDirectoryInside(builder.job)});
    }
    addPolicyMounts(builder, mounts);
    for (const MountRequest& mount : request.mounts) {
        mounts.push_back(
            {mount.mode, existingSource(builder, mount.host, "check the path"), destinationOf(mount, builder.policy)});
    }
    const auto out = request.out ? std::optional(builder.files.inspect(*request.out)) : std::nullopt;
    if (out) {
        builder.plan.out = out->path;
    }
    noteUntrustedPlaces(builder, mounts);
    if (!builder.policy.filesystem.followSymlinks) {
        refusePlantedLinks(builder, mounts, out);
    }

    std::ranges::stable_sort(mounts, {}, &Mount::inside);
    if (const auto twin = std::ranges::adjacent_find(mounts, {}, &Mount::inside); twin != mounts.end()) {
        throw Error(fmt::format("{} and {} would both be mounted at {}", twin->source.path.native(),
                                std::next(twin)->source.path.native(), twin->inside.string()),
                    "give one its own place, as in HOST:" + (twin->inside / "other").string());
    }
    for (const Mount& mount : mounts) {
        place(builder, mount);
    }
    for (const Mount& mount : mounts) {
        if (mount.source.kind == FileKind::Directory && mount.source.path != builder.project) {
            warnOfDanglingLink(builder, mount);
        }
    }
    warnOfAlternates(builder);
}

} // namespace sandboxd
