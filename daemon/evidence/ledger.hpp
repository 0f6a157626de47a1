#pragma once

#include "common/evidence/record.hpp"
#include "common/rpc/daemon_messages.hpp"
#include "common/sys/path.hpp"

namespace sandboxd::evidence {

/// Every record, chained and signed, in SQLite. Its calls block, and one thread makes them all.
class Ledger {
public:
    /// Opens or creates the ledger and its key, and closes the runs that an earlier daemon left open.
    /// With `maxRecords`, older records are pruned as new ones come.
    Ledger(const HostPath& stateDirectory, std::optional<std::uint64_t> maxRecords);
    ~Ledger();

    /// Notes that a run is about to start. If this throws, it must not.
    void begin(const Record& record);
    /// Chains, signs and stores a final record, begun or not, and fills in its `integrity`.
    void append(Record& record);

    [[nodiscard]] rpc::LedgerInfo info() const;
};

} // namespace sandboxd::evidence
