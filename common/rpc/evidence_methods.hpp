#pragma once

#include "common/evidence/chain_report.hpp"
#include "common/json/codec_fwd.hpp"
#include "common/rpc/daemon_messages.hpp"
#include "common/rpc/evidence_messages.hpp"
#include "common/rpc/method.hpp"

// What is signed travels as plain JSON, so that a key which this release does not know still reaches the user.
namespace sandboxd::rpc {

inline constexpr Method<EvidenceListRequest, EvidenceList> evidenceList{"evidence.list",
                                                                        "The ledger's records in brief, newest first"};
inline constexpr Method<Id, Json> evidenceShow{"evidence.show",
                                               "One record, by its run's id, a unique start of that, or \"last\""};
inline constexpr Method<EvidenceVerifyRequest, evidence::ChainReport> evidenceVerify{
    "evidence.verify", "Checks every hash and signature in the ledger"};
inline constexpr Method<EvidenceExportRequest, EvidenceExportPage> evidenceExport{
    "evidence.export", "A page of the ledger as JSON Lines; pass `next` as `range` for the following one"};
inline constexpr Method<Nothing, Json> evidenceHead{"evidence.head",
                                                    "The public key, and a signed count and last hash"};
inline constexpr Method<EvidencePruneRequest, EvidencePruned> evidencePrune{
    "evidence.prune", "Removes the oldest records, and leaves a signed marker"};
inline constexpr Notification<EvidenceProgress> evidenceProgress{"evidence.progress"};

} // namespace sandboxd::rpc
