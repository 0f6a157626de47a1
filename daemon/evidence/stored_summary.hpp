#pragma once

#include "common/evidence/canonical_text.hpp"
#include "daemon/evidence/ledger_types.hpp"

#include <string>
#include <string_view>

// The ledger's `summary` column: what `list` shows, and what the indexes are made from.
namespace sandboxd::evidence {

/// For a sealed record. What the record lacks, the summary lacks too.
std::string summaryOf(const CanonicalText& record);

RecordSummary readSummary(std::string_view column);

} // namespace sandboxd::evidence
