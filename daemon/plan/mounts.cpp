// The host paths that the policy, the caller and a manifest bring in.

#include "common/sys/error.hpp"
#include "daemon/plan/draft.hpp"
#include "daemon/plan/git_settings.hpp"

#include <algorithm>
#include <array>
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

bool isReserved(const SandboxPath& path) {
    static const std::array reserved{SandboxPath("/proc"), SandboxPath("/sys"), SandboxPath("/dev"),
                                     SandboxPath("/run/sandbox")};
    return !path.string().starts_with("/dev/shm/") && std::ranges::any_of(reserved, [&](const SandboxPath& place) {
        return path.isWithin(place) || place.isWithin(path);
    });
}

HostFile existingSource(const Draft& draft, const HostPath& path, const char* remedy) {
    HostFile source = draft.files.inspect(path);
    if (!source.exists()) {
        throw Error(fmt::format("cannot mount {}: {}", path.native(), std::generic_category().message(source.error)),
                    remedy);
    }
    return source;
}

SandboxPath destinationOf(const rpc::MountRequest& mount, const Policy& policy) {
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

bool isHomeOrAbove(const Draft& draft, const HostPath& directory) {
    return isWithin(draft.files.inspect(draft.own.home).path.native(), directory.native());
}

void addProject(Draft& draft, std::vector<Mount>& mounts) {
    const ProjectMode asked = draft.policy.filesystem.project;
    if (asked == ProjectMode::None) {
        return;
    }
    if (!draft.job.request.cwd || draft.job.service) {
        draft.caveat("filesystem.project is left out: it is the directory that `run` is called in");
        return;
    }
    const HostFile project = existingSource(draft, *draft.job.request.cwd, "change to a directory that exists");
    const SandboxPath inside(project.path.native());
    const bool home = isHomeOrAbove(draft, project.path);
    if (home || isReserved(inside) || project.path == "/tmp" || project.path == "/var/tmp") {
        draft.notice(fmt::format("{} is not mounted as the project, since {}; change to a project's directory",
                                 inside.string(), home ? "it holds the home directory" : "the sandbox has its own"));
        return;
    }
    const MountMode mode = asked == ProjectMode::ReadOnly  ? MountMode::ReadOnly
                           : asked == ProjectMode::Overlay ? MountMode::Overlay
                                                           : MountMode::Writable;
    draft.project = project.path;
    mounts.push_back({mode, project, inside});
    draft.repository = draft.files.repository(project.path);
    for (const HostPath& directory : draft.repository.outside) {
        mounts.push_back({mode, draft.files.inspect(directory), SandboxPath(directory.native())});
    }
    if (mode != MountMode::ReadOnly) {
        planGitSettings(draft, project.path);
    }
    if (mode == MountMode::Writable) {
        draft.plan.audited = project.path;
        std::ranges::copy(draft.repository.notices, std::back_inserter(draft.plan.notices));
    }
}

void addPolicyMounts(const Draft& draft, std::vector<Mount>& mounts) {
    for (const PolicyMount& mount : draft.policy.filesystem.mounts) {
        const HostPath host = expandHome(mount.host, draft.own);
        if (mount.optional && !draft.files.inspect(host).exists()) {
            draft.caveat(fmt::format("the optional mount {} does not exist", host.native()));
            continue;
        }
        mounts.push_back({mount.mode, existingSource(draft, host, "create it, or mark the mount \"optional: true\""),
                          mount.inside.value_or(SandboxPath(host.lexically_normal().native()))});
    }
}

/// A link in a place that a workload could write, or that came with its code, must not lead out of that place.
void refusePlantedLinks(const Draft& draft, const std::vector<Mount>& mounts, const std::optional<HostFile>& out) {
    const rpc::RunRequest& request = draft.job.request;
    // A service's directory was resolved when it was brought up, so any link on the way has been made since.
    if (draft.job.service && request.workload && !draft.files.inspect(*request.workload).links.empty()) {
        throw Error(request.workload->native() + " is now reached through a link, which a workload could have made",
                    "if you moved it, bring the service down, and up again from its new place");
    }
    std::vector<HostPath> untrusted;
    for (const auto& directory : {request.cwd, request.workload}) {
        if (directory && !isHomeOrAbove(draft, draft.files.inspect(*directory).path)) {
            untrusted.push_back(draft.files.inspect(*directory).path);
        }
    }
    std::vector<HostFile> sources(out ? 1 : 0, out.value_or(HostFile()));
    for (const Mount& mount : mounts) {
        sources.push_back(mount.source);
        if (mount.mode != MountMode::ReadOnly) {
            untrusted.push_back(mount.source.path);
        }
    }
    for (const HostFile& source : sources) {
        for (const HostPath& link : source.links) {
            if (std::ranges::any_of(untrusted, [&](const HostPath& place) {
                    return isWithin(link.native(), place.native()) && !isWithin(source.path.native(), place.native());
                })) {
                throw Error(fmt::format("{} is a link that a workload could have made, and it leads to {}",
                                        link.native(), source.path.native()),
                            "name that path itself if you mean it, or set filesystem.followSymlinks");
            }
        }
    }
}

void place(Draft& draft, const Mount& mount) {
    if (isReserved(mount.inside)) {
        throw Error(fmt::format("nothing can be mounted at {}: the sandbox has its own", mount.inside.string()),
                    "choose another path inside");
    }
    if (mount.source.kind == FileKind::Device) {
        throw Error(fmt::format("{} is a device", mount.source.path.native()), "list it in devices.allow instead");
    }
    if (mount.mode != MountMode::Overlay) {
        draft.layout.putOver(fromHost(EntryKind::Bind, mount.inside, mount.source, mount.mode == MountMode::Writable));
        if (mount.mode == MountMode::Writable) {
            draft.caveat(fmt::format("{} is a writable host directory, and has no quota", mount.source.path.native()));
        }
        return;
    }
    if (mount.source.kind != FileKind::Directory) {
        throw Error(fmt::format("an overlay needs a directory, and {} is none", mount.source.path.native()),
                    "name the directory that holds it");
    }
    // An overlay cannot copy up a file of another user or group, so such a tree is copied whole.
    draft.layout.putOver(fromHost(EntryKind::Overlay, mount.inside, mount.source, mount.source.own));
    draft.plan.overlays.push_back({.inside = mount.inside, .host = mount.source.path});
}

/// Else the system's program of the same name would run in its place, silently.
void warnOfDanglingLink(const Draft& draft, const Mount& mount) {
    for (const char* folder : {"", "bin"}) {
        for (const DirectoryEntry& entry : draft.files.list(mount.source.path / folder, maxEntriesSearchedForLinks)) {
            if (entry.kind != FileKind::Link) {
                continue;
            }
            const HostPath link = mount.source.path / folder / entry.name;
            const HostPath inside =
                (HostPath(mount.inside.string()) / folder / draft.files.linkTarget(link)).lexically_normal();
            const RootEntry* reached = draft.layout.mountOf(SandboxPath(inside.native()));
            const HostFile target = draft.files.inspect(link);
            if (target.exists() && !isWithin(target.path.native(), "/usr") &&
                (reached == nullptr || !showsHost(*reached))) {
                draft.notice(fmt::format("{} is a link to {}, outside what is mounted; mount that too if it is needed",
                                         link.native(), target.path.native()));
                return;
            }
        }
    }
}

} // namespace

HostPath expandHome(const std::string& path, const OwnPaths& own) {
    return path.starts_with('~') ? HostPath(own.home.native() + path.substr(1)) : HostPath(path);
}

void planMounts(Draft& draft) {
    const rpc::RunRequest& request = draft.job.request;
    if (request.mounts.size() > maxMounts) {
        throw Error(fmt::format("a run may have at most {} mounts", maxMounts), "mount a directory that holds them");
    }
    std::vector<Mount> mounts;
    addProject(draft, mounts);
    if (request.workload) {
        mounts.push_back({MountMode::ReadOnly, existingSource(draft, *request.workload, "check the path"),
                          manifestDirectoryInside(draft.job)});
    }
    addPolicyMounts(draft, mounts);
    for (const rpc::MountRequest& mount : request.mounts) {
        mounts.push_back(
            {mount.mode, existingSource(draft, mount.host, "check the path"), destinationOf(mount, draft.policy)});
    }
    const auto out = request.out ? std::optional(draft.files.inspect(*request.out)) : std::nullopt;
    if (out) {
        draft.plan.out = out->path;
    }
    if (!draft.policy.filesystem.followSymlinks) {
        refusePlantedLinks(draft, mounts, out);
    }

    std::ranges::stable_sort(mounts, {}, &Mount::inside);
    if (const auto twin = std::ranges::adjacent_find(mounts, {}, &Mount::inside); twin != mounts.end()) {
        throw Error(fmt::format("{} and {} would both be mounted at {}", twin->source.path.native(),
                                std::next(twin)->source.path.native(), twin->inside.string()),
                    "give one its own place, as in HOST:" + (twin->inside / "other").string());
    }
    for (const Mount& mount : mounts) {
        place(draft, mount);
    }
    for (const Mount& mount : mounts) {
        if (mount.source.kind == FileKind::Directory && mount.source.path != draft.project) {
            warnOfDanglingLink(draft, mount);
        }
    }
}

} // namespace sandboxd
