#pragma once

#include "daemon/changes/review.hpp"
#include "daemon/changes/stored_workspace.hpp"
#include "daemon/changes/undo_log.hpp"

namespace sandboxd::files {

/// Puts back what one apply replaced, and makes its changes pending again in `workspace`, whose index is current.
/// What it refuses stays in the record. Repeating it after an interruption finishes the work.
void undoApply(const UndoRecord& record, const StoredWorkspace& workspace, const HostPath& stateDirectory, UndoLog& log,
               EditResult& result, Progress& progress);

} // namespace sandboxd::files
