// Where a workload can write without touching the host.

#include "common/sys/error.hpp"
#include "daemon/plan/draft.hpp"

#include <fmt/format.h>

namespace sandboxd {
namespace {

/// Leaves alone a path that has something bound at it, or that is writable through a mount above it.
void offerScratch(Draft& draft, const SandboxPath& path) {
    const RootEntry* mount = draft.layout.mountOf(path);
    const bool bound = mount != nullptr && showsHost(*mount) && mount->kind != EntryKind::View &&
                       (mount->inside == path || mount->writable || mount->kind == EntryKind::Overlay);
    if (!bound && path != SandboxPath()) {
        draft.layout.put(madeUp(EntryKind::Scratch, path.string()));
    }
}

/// For the places that no policy asked for, which a host directory may not have.
void offerScratchUnlessCovered(Draft& draft, const SandboxPath& path) {
    const RootEntry* mount = draft.layout.mountOf(path);
    if (mount == nullptr || mount->kind != EntryKind::Bind) {
        offerScratch(draft, path);
    }
}

void planOutput(const Draft& draft) {
    const std::vector<SandboxPath>& writable = draft.policy.filesystem.writable;
    const RootEntry* first = writable.empty() ? nullptr : draft.layout.mountOf(writable.front());
    if (first != nullptr && first->kind == EntryKind::Scratch) {
        draft.plan.output = first->inside;
    } else if (draft.plan.out && writable.empty()) {
        throw Error(fmt::format("--out has nothing to copy: policy \"{}\" has no writable path", draft.policy.id),
                    "add one to filesystem.writable");
    } else if (draft.plan.out) {
        throw Error(fmt::format("--out copies from {}, which must be scratch, but a host directory is mounted there",
                                writable.front().string()),
                    "leave out --out, or mount the directory somewhere else");
    }
}

} // namespace

void planScratch(Draft& draft) {
    const FilesystemPolicy& filesystem = draft.policy.filesystem;
    draft.plan.blueprint.jail.scratchBytes = filesystem.maxWorkspaceMb << 20U;
    offerScratchUnlessCovered(draft, SandboxPath("/tmp"));
    offerScratchUnlessCovered(draft, SandboxPath("/var/tmp"));
    if (const std::string home = homeInside(draft.policy); home.starts_with('/')) {
        offerScratchUnlessCovered(draft, SandboxPath(home));
    }
    for (const SandboxPath& path : filesystem.writable) {
        offerScratch(draft, path);
    }
    if (draft.job.service && draft.job.service->transport == Transport::UnixSocket) {
        offerScratch(draft, SandboxPath(serviceSocketDirectory));
    }
    for (const SandboxPath& path : filesystem.readOnly) {
        if (!draft.layout.has(path) && draft.layout.mountOf(path) == nullptr) {
            draft.layout.put(madeUp(EntryKind::Directory, path.string()));
        }
    }
    planOutput(draft);
}

} // namespace sandboxd
