// Lays out what the caller's programs need, and what package managers expect of the sandbox's home.

#include "daemon/plan/missing.hpp"
#include "daemon/plan/planned_root.hpp"
#include "daemon/plan/toolchain_search.hpp"

#include <algorithm>
#include <fmt/format.h>

namespace sandboxd {
namespace {

constexpr std::size_t maxProjectPrograms = 512;

/// Null unless the home is scratch, where things can be put.
std::optional<SandboxPath> scratchHome(const PlanBuilder& builder) {
    const std::string home = homeInside(builder.policy);
    const RootEntry* mount = home.starts_with('/') ? builder.layout.mountOf(SandboxPath(home)) : nullptr;
    return mount != nullptr && mount->kind == EntryKind::Scratch ? std::optional(SandboxPath(home)) : std::nullopt;
}

void addHomeFiles(PlanBuilder& builder, const std::map<std::string, std::string>& homeFiles) {
    if (const auto home = scratchHome(builder)) {
        for (const auto& [path, contents] : homeFiles) {
            builder.layout.put(madeUp(EntryKind::File, (*home / path).string(), contents));
        }
    }
}

void setToolVariables(PlanBuilder& builder, const std::map<std::string, std::string>& variables) {
    for (const auto& [name, value] : variables) {
        builder.variables[name] = value.starts_with("~/") ? homeInside(builder.policy) + value.substr(1) : value;
    }
}

void mountPart(PlanBuilder& builder, const SandboxPath& inside, const HostFile& part,
               const std::set<HostPath>& hidden) {
    const RootEntry* mount = builder.layout.mountOf(inside);
    if (builder.layout.has(inside) || (mount != nullptr && mount->kind != EntryKind::Scratch)) {
        if (!builder.layout.shows(part.path) && (mount == nullptr || mount->kind != EntryKind::Mask)) {
            builder.notice(fmt::format("{} stays out of the toolchains, since the sandbox has something else at {}",
                                       part.path.native(), inside.string()));
        }
        return;
    }
    builder.layout.put(fromHost(EntryKind::Bind, inside, part));
    for (const HostPath& path : hidden) {
        if (!isWithin(path.native(), part.path.native())) {
            continue;
        }
        const SandboxPath place = inside / pathBelow(path.native(), part.path.native());
        if (builder.layout.mountOf(place)->inside == inside && !builder.layout.hasBelow(place)) {
            RootEntry mask = fromHost(EntryKind::Mask, place, builder.files.inspect(path));
            mask.standIn.emplace();
            builder.layout.put(std::move(mask));
        }
    }
}

/// A read-only cache would stop a download, and a kept home has caches of its own.
void mountCaches(PlanBuilder& builder, const ToolchainNeeds& needs) {
    const NetworkPolicy& network = builder.policy.network;
    const bool offline =
        (network.mode == NetworkMode::None || network.mode == NetworkMode::Loopback) && network.hostPorts.empty();
    const auto home = scratchHome(builder);
    if (!home || !offline || builder.plan.keptHome) {
        return;
    }
    for (const auto& [inHome, cache] : needs.caches) {
        mountPart(builder, *home / inHome, cache, needs.hidden);
        builder.plan.toolchains.push_back({"cache", cache.path});
    }
}

/// Else the system's program of the same name would run in its place, silently.
void warnOfUntrustedEntry(const PlanBuilder& builder, const HostPath& entry) {
    const HostFile directory = builder.files.inspect(entry);
    if (directory.kind != FileKind::Directory || !builder.isUntrusted(directory)) {
        return;
    }
    const PlannedRoot root(builder.layout, builder.files, false);
    if (root.follow(entry).kind == FileKind::Missing) {
        builder.notice(
            fmt::format("{} is on PATH, but stays out, since a project cannot choose what is mounted. If you "
                        "trust it with {}: {}",
                        entry.native(), directory.path.native(), mountFlag(directory.path)));
        return;
    }
    for (const DirectoryEntry& program : builder.files.list(directory.path, maxProjectPrograms)) {
        if (program.kind != FileKind::Link) {
            continue;
        }
        if (auto words = explainLink(directory.path / program.name, root, builder.own, builder.files)) {
            builder.notice(std::move(*words));
            return;
        }
    }
}

void takeCallersToolchains(PlanBuilder& builder, const ToolchainCatalog& catalog) {
    std::string variable = callerVariable(builder.job, "PATH");
    if (variable.empty()) {
        builder.notice(fmt::format("filesystem.toolchains brings in nothing, since {} has no PATH from a caller",
                                   builder.job.service ? "a service" : "the request"));
        return;
    }
    const std::vector<HostPath> path = directoriesOf(variable);
    ToolchainNeeds needs = searchToolchains(builder, catalog, path);
    for (const auto& [place, part] : needs.mounts) {
        if (!needs.hidden.contains(place)) {
            mountPart(builder, SandboxPath(place.native()), part, needs.hidden);
        }
    }
    for (const HostPath& spelled : needs.spellings) {
        keepSpelling(builder, spelled);
    }
    builder.plan.toolchains = std::move(needs.listed);
    std::ranges::move(needs.notices, std::back_inserter(builder.plan.notices));
    mountCaches(builder, needs);
    addHomeFiles(builder, needs.homeFiles);
    setToolVariables(builder, needs.variables);
    for (const std::string& name : catalog.variables) {
        if (const std::string value = callerVariable(builder.job, name); !value.empty()) {
            builder.variables[name] = value;
        }
    }
    for (const HostPath& directory : directoriesOf(systemPath)) {
        variable += std::ranges::count(path, directory) == 0 ? ':' + directory.native() : "";
    }
    builder.variables["PATH"] = variable;
    for (const HostPath& entry : std::set(path.begin(), path.end())) {
        warnOfUntrustedEntry(builder, entry);
    }
}

} // namespace

void planToolchains(PlanBuilder& builder) {
    const std::map<std::string, std::string>& homeFiles = builder.policy.filesystem.homeFiles;
    if (!homeFiles.empty() && !scratchHome(builder)) {
        builder.notice("filesystem.homeFiles are left out, since the home is not the sandbox's own");
    }
    addHomeFiles(builder, homeFiles);
    const ToolchainCatalog* catalog = builder.job.toolchains.get();
    if (catalog == nullptr) {
        return;
    }
    setToolVariables(builder, catalog->set);
    addHomeFiles(builder, catalog->homeFiles);
    if (builder.policy.filesystem.toolchains == Toolchains::Caller) {
        takeCallersToolchains(builder, *catalog);
    }
}

} // namespace sandboxd
