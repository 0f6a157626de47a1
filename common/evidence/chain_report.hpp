#pragma once

#include "common/text/enum_names.hpp"

#include <boost/describe/class.hpp>
#include <cstdint>

// What `evidence verify` found. Member names are JSON keys, and a promise to users.
namespace sandboxd::evidence {

BOOST_DEFINE_ENUM_CLASS(FaultKind, Changed, Dropped, Moved, Repeated, CutOff, OtherKey, OtherChain)

struct ChainFault {
    FaultKind kind = FaultKind::Changed;
    /// The first record that is not as it was written; 0 for the prune marker.
    std::uint64_t sequence = 0;
    std::optional<std::string> runId;
    /// In a file, where the fault shows.
    std::optional<std::uint64_t> line;
    std::string message;
};
BOOST_DESCRIBE_STRUCT(ChainFault, (), (kind, sequence, runId, line, message))

struct ChainReport {
    bool ok = false;
    /// How many records hold, up to the fault if there is one.
    std::uint64_t records = 0;
    /// How many came before those, by the signed marker.
    std::uint64_t pruned = 0;
    std::optional<std::string> publicKey;
    std::optional<ChainFault> fault;
    /// What this check could not show.
    std::vector<std::string> notices;
};
BOOST_DESCRIBE_STRUCT(ChainReport, (), (ok, records, pruned, publicKey, fault, notices))

} // namespace sandboxd::evidence
