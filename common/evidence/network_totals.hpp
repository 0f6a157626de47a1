#pragma once

#include "common/evidence/record.hpp"

namespace sandboxd::evidence {

/// For each verdict, so that refusals cannot crowd out what was allowed.
inline constexpr std::size_t maxTotalsByTarget = 2000;
inline constexpr std::size_t maxTotalsByHost = 1000;
inline constexpr const char* otherTargets = "(other)";

/// Counts an attempt in `networkTotals`, which stays sorted by verdict and target. Past the first limit a new target
/// counts as "HOST:*", and past the second as `otherTargets`, so the sums are always whole.
void addToTotals(Record& record, const NetworkEvent& event);

} // namespace sandboxd::evidence
