#include "daemon/sandbox/workspace_setup.hpp"

#include "daemon/changes/change_store.hpp"

#include <algorithm>

namespace sandboxd {

bool needsWorkspace(const Plan& plan) {
    return !plan.overlays.empty() || plan.policy.filesystem.storage == Storage::Disk;
}

void askForOverlays(Job& job, const std::vector<files::OverlaySpec>& earlier) {
    FilesystemPolicy& policy = job.loaded.policy.filesystem;
    const auto isOverlay = [](const auto& mount) { return mount.mode == MountMode::Overlay; };
    const bool namesOverlays =
        std::ranges::any_of(job.request.mounts, isOverlay) || std::ranges::any_of(policy.mounts, isOverlay);
    for (const files::OverlaySpec& overlay : earlier) {
        const bool unplaced = overlay.inside == SandboxPath();
        const bool atItsOwnPath = overlay.inside.string() == overlay.host;
        if ((atItsOwnPath || unplaced) && job.request.cwd &&
            isWithin(job.request.cwd->native(), overlay.host.native())) {
            if (policy.project == ProjectMode::ReadOnly) {
                policy.project = ProjectMode::Overlay;
                job.loaded.warnings.emplace_back(
                    "the project is an overlay, as it was in the run that this one continues");
            }
            job.request.caller.project = overlay.host;
        } else if (!atItsOwnPath && !namesOverlays) {
            job.request.mounts.push_back(
                {MountMode::Overlay, overlay.host, unplaced ? std::nullopt : std::optional(overlay.inside)});
        }
    }
}

std::shared_ptr<files::Workspace> takeWorkspace(files::ChangeStore& store, const RunRequest& request, const Plan& plan,
                                                const std::string& runId, const files::SpareFolder* spare,
                                                const std::stop_token& stop) {
    if (request.name) {
        return store.reopen(*request.name, stop);
    }
    if (request.continue_) {
        return store.resume(*request.continue_, runId, stop);
    }
    if (!plan.overlays.empty()) {
        store.requireRoom();
    }
    return plan.policy.filesystem.storage == Storage::Disk ? store.createOnDisk(runId, false, spare)
                                                           : store.createInMemory(runId);
}

WorkspaceMount prepareMount(std::shared_ptr<files::Workspace> workspace, const Plan& plan, JailSpec& spec) {
    std::vector<files::OverlaySpec> overlays;
    overlays.reserve(plan.overlays.size());
    for (const OverlayPlan& overlay : plan.overlays) {
        overlays.push_back({overlay.inside, overlay.host, overlay.hidden, overlay.sensitive});
    }
    Fd lock = workspace->beginMount(std::move(overlays));
    for (RootEntry& entry : spec.root) {
        if (entry.onDisk) {
            entry.layer = workspace->layer(entry.inside, 0755);
            entry.writable = entry.writable && !workspace->holdsCopy(entry.inside);
        }
    }
    return {std::move(workspace), std::move(lock)};
}

WorkspaceMount prepareSpareMount(const HostPath& stateDirectory, const Plan& plan, JailSpec& spec) {
    auto spare = std::make_shared<files::SpareFolder>(stateDirectory);
    for (RootEntry& entry : spec.root) {
        if (entry.onDisk) {
            const auto overlay = std::ranges::find(plan.overlays, entry.inside, &OverlayPlan::inside);
            const auto number = static_cast<std::size_t>(overlay - plan.overlays.begin());
            entry.layer = spare->folder().layer(number < plan.overlays.size() ? std::optional(number) : std::nullopt,
                                                entry.inside, 0755);
        }
    }
    return {.spare = std::move(spare)};
}

} // namespace sandboxd
