#pragma once

#include "common/evidence/record.hpp"
#include "common/rpc/daemon_messages.hpp"
#include "common/rpc/method.hpp"

namespace sandboxd::rpc {

struct EgressLog {
    /// Of the record that they are from.
    std::string runId;
    /// It still runs, so connections that are open are not counted yet.
    bool live = false;
    /// The allowed ones first, and by target.
    std::vector<evidence::NetworkTotal> totals;
    /// Attempts that are counted under "HOST:*" or "(other)", since there were too many targets.
    std::uint64_t merged = 0;
    /// Attempts that are in no total, since the record is older than totals and kept only its first events.
    std::uint64_t uncounted = 0;
};
BOOST_DESCRIBE_STRUCT(EgressLog, (), (runId, live, totals, merged, uncounted))

inline constexpr Method<Id, EgressLog> egressLog{
    "egress.log", "The totals of a run's, sandbox's or service's connections, for each target and verdict"};

} // namespace sandboxd::rpc
