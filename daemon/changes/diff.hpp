#pragma once

#include "daemon/changes/edit_plan.hpp"
#include "daemon/changes/pending_set.hpp"
#include "daemon/changes/review.hpp"

namespace sandboxd::files {

/// Holds the pending changes against the host as it is now.
DiffResult diffChanges(const PendingSet& pending, const DiffRequest& request, Progress& progress);

/// Describes the changes of a plan, with what keeps them from the host.
class PlanDescription {
public:
    explicit PlanDescription(const EditPlan& plan);
    [[nodiscard]] ReviewedChange of(std::size_t position) const;
    /// Adds what was done, held and refused.
    void addTo(EditResult& result) const;
    /// The deletion that this change is the other half of.
    [[nodiscard]] std::optional<std::size_t> sourceOf(std::size_t position) const;

private:
    const EditPlan& plan_;
    std::map<std::size_t, std::size_t> sources_;
};

} // namespace sandboxd::files
