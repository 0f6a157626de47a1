#pragma once

#include "common/evidence/checkpoint.hpp"
#include "daemon/evidence/disk_reserve.hpp"
#include "daemon/evidence/ledger.hpp"
#include "daemon/evidence/ledger_format.hpp"
#include "daemon/evidence/log_syncer.hpp"

#include <mutex>
#include <span>

namespace sandboxd::evidence {

/// What the ledger's writing half (ledger.cpp) and its reading half (ledger_queries.cpp) share.
struct Ledger::State {
    State(const HostPath& stateDirectory, std::optional<std::uint64_t> cap);

    std::optional<std::string> marker();
    /// Makes all the writes, or throws and makes none.
    void write(std::span<const std::shared_ptr<LedgerWrite>> writes);
    void requireRoomToBegin();
    /// Within a transaction: seals the record that follows `position`, stores it, and moves `position` on.
    void insert(Record& record, ChainPosition& position);
    /// Within a transaction: removes the records up to that one, and signs a marker for them.
    void removeThrough(std::uint64_t sequence);
    /// On a full disk, frees what a small transaction needs.
    void makeRoom();
    /// Takes the free pages out of the file, in transactions that are small whatever the records' size.
    void vacuum();

    LedgerFiles files;
    DiskReserve reserve;
    Database database;
    SigningKey key;
    LogSyncer syncer;
    std::optional<std::uint64_t> maxRecords;
    /// The ledger holds the records from `pruned` + 1 to `end.count`.
    std::uint64_t pruned = 0;
    ChainPosition end;

    std::mutex submittedMutex;
    std::vector<std::shared_ptr<LedgerWrite>> submitted;
};

} // namespace sandboxd::evidence
