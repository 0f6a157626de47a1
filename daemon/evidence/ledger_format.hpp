#pragma once

#include "daemon/evidence/database.hpp"

// What a ledger is on disk: its files and its tables.
namespace sandboxd::evidence {

inline constexpr std::uint64_t ledgerFormat = 1;

struct LedgerFiles {
    explicit LedgerFiles(const HostPath& stateDirectory)
        : database(stateDirectory / "ledger.sqlite3"),
          log(stateDirectory / "ledger.sqlite3-wal"),
          key(stateDirectory / "ledger.key"),
          reserve(stateDirectory / "ledger.reserve") {}

    HostPath database;
    HostPath log;
    HostPath key;
    HostPath reserve;
};

/// Creates a ledger only where there is no trace of an earlier one. Refuses, without changing it, one that was emptied,
/// a newer format, and another program's database.
Database openLedgerDatabase(const LedgerFiles& files);

/// The signing key's seed. A new one is made only for a ledger that has never had a key.
std::string loadSeed(const LedgerFiles& files, Database& database);

/// The index that serves a list with these filters, in the order of time.
std::string listIndex(bool byPolicy, bool byStatus, bool byService);

} // namespace sandboxd::evidence
