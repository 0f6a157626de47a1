#pragma once

#include "common/json/codec_fwd.hpp"
#include "daemon/evidence/ledger_types.hpp"

#include <string>
#include <string_view>

// The ledger's `summary` column: what `list` shows, and what the indexes are made from.
namespace sandboxd::evidence {

/// For a sealed record. Throws if it lacks a part.
std::string summaryOf(const Json& record);

RecordSummary readSummary(std::string_view column);

} // namespace sandboxd::evidence
