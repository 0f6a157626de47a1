#pragma once

#include "daemon/changes/change_store.hpp"
#include "daemon/launch/jail.hpp"

namespace sandboxd {

class EventHub;
class HostProbe;
class Pool;

namespace evidence {
class Ledger;
}
namespace net {
class Uplink;
}

/// What all runs share. The daemon owns each of these, and outlives every run.
struct DaemonContext : LaunchContext {
    const PolicyCatalog& catalog;
    const OwnPaths& own;
    HostProbe& host;
    Pool& pool;
    net::Uplink& uplink;
    files::ChangeStore& changes;
    evidence::Ledger& ledger;
    /// The only thread that may call the ledger.
    Workers& ledgerThread;
    EventHub& events;
    /// For what runs leave behind, which must not hold up those that start.
    Workers& harvests;
};

} // namespace sandboxd
