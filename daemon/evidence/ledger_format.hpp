#pragma once

#include "common/json/codec_fwd.hpp"
#include "daemon/evidence/database.hpp"

// What a ledger is on disk: its files and its tables.
namespace sandboxd::evidence {

inline constexpr std::uint64_t ledgerFormat = 1;

struct LedgerFiles {
    explicit LedgerFiles(const HostPath& stateDirectory)
        : database(stateDirectory / "ledger.sqlite3"),
          log(stateDirectory / "ledger.sqlite3-wal"),
          key(stateDirectory / "ledger.key") {}

    HostPath database;
    HostPath log;
    HostPath key;
};

/// Creates the ledger if need be. Refuses a newer format, or another program's database, without changing it.
Database openLedgerDatabase(const LedgerFiles& files);

/// The signing key's seed. A new one is made only for a ledger that has never had a key.
std::string loadSeed(const LedgerFiles& files, Database& database);

/// The `summary` column for a sealed record: what `list` shows and what the indexes are made from.
std::string summaryOf(const Json& record);

/// The index that serves a list with these filters, in the order of time.
std::string listIndex(bool byPolicy, bool byStatus, bool byService);

} // namespace sandboxd::evidence
