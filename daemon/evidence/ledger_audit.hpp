#pragma once

#include "common/evidence/chain_verifier.hpp"
#include "common/evidence/parallel_checks.hpp"
#include "daemon/evidence/ledger.hpp"

namespace sandboxd::evidence {

/// Checks a ledger's chain, and that what `list` shows of each record is what the record says.
/// It does not use the ledger, so it runs on any thread, one at a time. Its calls block.
class LedgerAudit {
public:
    explicit LedgerAudit(const TrustAnchors& anchors);

    /// Takes the records out of `page`.
    void add(LedgerPage& page);
    /// Whether no further page can change the report.
    [[nodiscard]] bool settled() const { return verifier_.settled(); }
    /// Ends the object's use.
    ChainReport finish();

private:
    struct Finding {
        ChainEntry entry;
        bool summaryAgrees = false;
    };

    static Finding examine(StoredRecord stored);
    void take(const Finding& finding);

    ChainVerifier verifier_;
    ParallelChecks<StoredRecord, Finding> checks_;
};

} // namespace sandboxd::evidence
