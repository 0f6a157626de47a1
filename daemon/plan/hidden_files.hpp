#pragma once

#include "daemon/plan/plan_builder.hpp"

namespace sandboxd {

struct HiddenFile {
    HostFile file;
    /// Without one it cannot be opened.
    std::optional<StandIn> standIn;
    /// It is hidden for its path and not for its name alone, so the directories above it must keep their names.
    bool byPath = true;
};

/// What `hide` and `hidePatterns` name in the project. It also fills in `builder.hiddenInWorkTrees`.
std::vector<HiddenFile> findHiddenFiles(PlanBuilder& builder, const HostPath& project);

} // namespace sandboxd
