#pragma once

namespace sandboxd {

class Dispatcher;
class Workers;

namespace evidence {
class Ledger;
}

/// Binds `evidence.*`. Runs wait for `ledgerThread` too, so each job given to it is short: a page or a batch.
/// What is slow goes to `reviews`.
void bindEvidenceMethods(Dispatcher& dispatcher, evidence::Ledger& ledger, Workers& ledgerThread, Workers& reviews);

} // namespace sandboxd
