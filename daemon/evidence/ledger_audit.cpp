#include "daemon/evidence/ledger_audit.hpp"

#include "daemon/evidence/stored_summary.hpp"

namespace sandboxd::evidence {

LedgerAudit::LedgerAudit(const TrustAnchors& anchors)
    : verifier_(anchors), checks_(examine, [this](const Finding& finding) { take(finding); }) {}

void LedgerAudit::add(LedgerPage& page) {
    if (page.marker) {
        verifier_.add(examineEntry(CanonicalText(*page.marker)));
    }
    for (StoredRecord& stored : page.records) {
        const std::size_t bytes = stored.line.size();
        checks_.add(std::move(stored), bytes);
    }
}

ChainReport LedgerAudit::finish() {
    checks_.finish();
    return verifier_.finish();
}

LedgerAudit::Finding LedgerAudit::examine(StoredRecord stored) {
    const CanonicalText record(std::move(stored.line));
    Finding finding{.entry = examineEntry(record)};
    finding.summaryAgrees = finding.entry.sequence == stored.sequence && summaryOf(record) == stored.summary;
    return finding;
}

void LedgerAudit::take(const Finding& finding) {
    if (!finding.summaryAgrees && verifier_.expects(finding.entry)) {
        verifier_.reject(finding.entry, "its entry in the ledger's list does not match it");
    }
    verifier_.add(finding.entry);
}

} // namespace sandboxd::evidence
