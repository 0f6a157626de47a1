// Where a workload can write without touching the host.

#include "common/sys/error.hpp"
#include "daemon/plan/plan_builder.hpp"

#include <fmt/format.h>

namespace sandboxd {
namespace {

/// Leaves alone a path that has something bound at it, or that is writable through a mount above it.
void offerScratch(PlanBuilder& builder, const SandboxPath& path) {
    const RootEntry* mount = builder.layout.mountOf(path);
    const bool bound = mount != nullptr && showsHost(*mount) && mount->kind != EntryKind::View &&
                       (mount->inside == path || mount->writable || mount->kind == EntryKind::Overlay);
    if (!bound && path != SandboxPath()) {
        builder.layout.put(madeUp(EntryKind::Scratch, path.string()));
    }
}

/// For the places that no policy asked for, which a host directory may not have.
void offerScratchUnlessCovered(PlanBuilder& builder, const SandboxPath& path) {
    const RootEntry* mount = builder.layout.mountOf(path);
    if (mount == nullptr || mount->kind != EntryKind::Bind) {
        offerScratch(builder, path);
    }
}

void keepHome(PlanBuilder& builder, const std::string& name) {
    const SandboxPath home(homeInside(builder.policy));
    const RootEntry* planned = builder.layout.at(home);
    if (planned == nullptr || planned->kind != EntryKind::Scratch || builder.plan.output == home) {
        throw Error(
            fmt::format("the home \"{}\" cannot be kept, since {} has another use in the sandbox", name, home.string()),
            "set process.environment.HOME to a path of its own");
    }
    RootEntry kept = *planned;
    kept.layer = builder.plan.keptHome.emplace(builder.own.state / keptHomesFolder / name);
    builder.layout.put(std::move(kept));
}

void planOutput(const PlanBuilder& builder) {
    const std::vector<SandboxPath>& writable = builder.policy.filesystem.writable;
    const RootEntry* first = writable.empty() ? nullptr : builder.layout.mountOf(writable.front());
    if (first != nullptr && first->kind == EntryKind::Scratch) {
        builder.plan.output = first->inside;
    } else if (builder.plan.out && writable.empty()) {
        throw Error(fmt::format("--out has nothing to copy: policy \"{}\" has no writable path", builder.policy.id),
                    "add one to filesystem.writable");
    } else if (builder.plan.out) {
        throw Error(fmt::format("--out copies from {}, which must be scratch, but a host directory is mounted there",
                                writable.front().string()),
                    "leave out --out, or mount the directory somewhere else");
    }
}

} // namespace

void planScratch(PlanBuilder& builder) {
    const FilesystemPolicy& filesystem = builder.policy.filesystem;
    builder.plan.blueprint.jail.scratchBytes = filesystem.maxWorkspaceMb << 20U;
    offerScratchUnlessCovered(builder, SandboxPath("/tmp"));
    offerScratchUnlessCovered(builder, SandboxPath("/var/tmp"));
    if (const std::string home = homeInside(builder.policy); home.starts_with('/')) {
        offerScratchUnlessCovered(builder, SandboxPath(home));
    }
    for (const SandboxPath& path : filesystem.writable) {
        offerScratch(builder, path);
    }
    if (builder.job.service && builder.job.service->transport == Transport::UnixSocket) {
        offerScratch(builder, SandboxPath(serviceSocketDirectory));
    }
    for (const SandboxPath& path : filesystem.readOnly) {
        if (!builder.layout.has(path) && builder.layout.mountOf(path) == nullptr) {
            builder.layout.put(madeUp(EntryKind::Directory, path.string()));
        }
    }
    planOutput(builder);
    if (filesystem.home) {
        keepHome(builder, *filesystem.home);
    }
}

} // namespace sandboxd
