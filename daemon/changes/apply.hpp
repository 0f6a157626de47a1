#pragma once

#include "daemon/changes/review.hpp"
#include "daemon/changes/stored_workspace.hpp"
#include "daemon/changes/undo_log.hpp"

namespace sandboxd::files {

/// Writes pending changes to the host, and an undo record first. What is not applied stays pending. If it throws, an
/// unfinished record may be left.
EditResult applyChanges(const StoredWorkspace& workspace, PendingSet& pending, UndoLog& log,
                        const ApplyRequest& request, Progress& progress);

/// Tidies up after an apply or an undo that was cut short: removes its drafts, and notes what had reached the host.
/// `workspace` is the record's, if that still exists.
void finishInterrupted(const UndoRecord& record, const StoredWorkspace* workspace, UndoLog& log);

} // namespace sandboxd::files
