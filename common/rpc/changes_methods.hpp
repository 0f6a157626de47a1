#pragma once

#include "common/rpc/changes_messages.hpp"
#include "common/rpc/daemon_messages.hpp"
#include "common/rpc/method.hpp"

namespace sandboxd::rpc {

inline constexpr Method<Nothing, ChangesList> changesList{"changes.list", "The runs whose changes wait for review"};
inline constexpr Method<ChangesDiffRequest, ChangesDiff> changesDiff{"changes.diff",
                                                                     "What a run changed in its overlays"};
inline constexpr Method<ChangesApplyRequest, ChangesApplied> changesApply{"changes.apply",
                                                                          "Writes a run's changes to the host"};
inline constexpr Method<ChangesDiscardRequest, ChangesDiscarded> changesDiscard{"changes.discard",
                                                                                "Forgets a run's changes"};
inline constexpr Method<ChangesUndoRequest, ChangesUndone> changesUndo{
    "changes.undo", "Puts back what an apply replaced, and makes its changes pending again"};

inline constexpr Notification<ChangesProgress> changesProgress{"changes.progress"};
inline constexpr Notification<ChangesPart> changesPart{"changes.part"};

} // namespace sandboxd::rpc
