#pragma once

#include "client/connection/connection.hpp"
#include "common/rpc/changes_messages.hpp"

#include <functional>
#include <string_view>

// The calls on changes. Those that can take long show their progress on a terminal. Ctrl-C ends this process, and the
// daemon stops a call whose client has gone.
namespace sandboxd::client {

/// The whole answer, however the daemon split it.
rpc::ChangesDiff fetchDiff(Connection& daemon, rpc::ChangesDiffRequest request);
/// Hands the patch over in pieces as they come. The answer has neither the patch nor the changes.
rpc::ChangesDiff streamPatch(Connection& daemon, rpc::ChangesDiffRequest request,
                             const std::function<void(std::string_view)>& take);

rpc::ChangesApplied applyChanges(Connection& daemon, rpc::ChangesApplyRequest request);
rpc::ChangesDiscarded discardChanges(Connection& daemon, rpc::ChangesDiscardRequest request);
rpc::ChangesUndone undoChanges(Connection& daemon, rpc::ChangesUndoRequest request);

/// In portions that each fit into one request. No path gives no portion, since an empty one would mean all changes.
std::vector<std::vector<HostPath>> inPortions(const std::vector<HostPath>& paths);

/// Oldest first.
std::vector<rpc::PendingChanges> fetchPending(Connection& daemon);

} // namespace sandboxd::client
