#pragma once

#include "common/rpc/changes_messages.hpp"
#include "daemon/changes/change_store.hpp"

// The store's answers as the API has them.
namespace sandboxd {

std::vector<rpc::PendingChanges> messageOf(const std::vector<files::PendingSummary>& pending);
rpc::ChangedPath messageOf(const files::ReviewedChange& reviewed);
std::vector<rpc::ChangedPath> messageOf(const std::vector<files::ReviewedChange>& changes);
/// Without the changes and the patch.
rpc::ChangesDiff messageOf(const files::DiffResult& diff);
rpc::ChangesUsage usageOf(const files::ChangeStore& store);

} // namespace sandboxd
