#pragma once

#include "daemon/launch/jail.hpp"

#include <stop_token>

// From a plan to the directories that its jail mounts. These calls block.
namespace sandboxd {

namespace files {
class ChangeStore;
}

/// Whether anything that the workload writes is kept. It does not block.
bool needsWorkspace(const Plan& plan);

/// For a run that continues another: adds those of the other's overlays that the job does not ask for by itself. It
/// does not block.
void askForOverlays(Job& job, const std::vector<files::OverlaySpec>& earlier);

/// A named sandbox's, the one that the request continues, or a new one for the run. Give it back to the store.
std::shared_ptr<files::Workspace> takeWorkspace(files::ChangeStore& store, const RunRequest& request, const Plan& plan,
                                                const std::string& runId, const files::SpareFolder* spare,
                                                const std::stop_token& stop);

/// Locks it, and fills in the directories of `spec`.
WorkspaceMount prepareMount(std::shared_ptr<files::Workspace> workspace, const Plan& plan, JailSpec& spec);

/// The same for a run that is still to come.
WorkspaceMount prepareSpareMount(const HostPath& stateDirectory, const Plan& plan, JailSpec& spec);

} // namespace sandboxd
