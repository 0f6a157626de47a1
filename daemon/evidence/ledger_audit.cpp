#include "daemon/evidence/ledger_audit.hpp"

#include "common/json/json.hpp"
#include "common/sys/error.hpp"
#include "daemon/evidence/stored_summary.hpp"

namespace sandboxd::evidence {
namespace {

bool summaryAgrees(const StoredRecord& stored, const Json& record) {
    try {
        return summaryOf(record) == stored.summary && record.at("integrity").at("sequence") == stored.sequence;
    } catch (const Json::exception&) {
        return false;
    } catch (const Error&) {
        return false;
    }
}

} // namespace

void auditPage(const LedgerPage& page, ChainVerifier& verifier) {
    if (page.marker) {
        verifier.add(parseSealed(*page.marker));
    }
    for (const StoredRecord& stored : page.records) {
        const Json record = parseSealed(stored.line);
        if (!summaryAgrees(stored, record) && verifier.expects(record)) {
            verifier.reject(record, "the ledger's list says something else of it");
        }
        verifier.add(record);
    }
}

} // namespace sandboxd::evidence
