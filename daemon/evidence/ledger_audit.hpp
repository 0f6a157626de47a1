#pragma once

#include "common/evidence/chain_verifier.hpp"
#include "daemon/evidence/ledger.hpp"

namespace sandboxd::evidence {

/// Gives a page to the verifier, and checks that what `list` shows of each record is what the record says.
/// It does not use the ledger, so it runs on any thread.
void auditPage(const LedgerPage& page, ChainVerifier& verifier);

} // namespace sandboxd::evidence
