#include "daemon/evidence/ledger_format.hpp"

#include "common/evidence/seal.hpp"
#include "common/sys/error.hpp"
#include "common/sys/file.hpp"

#include <cstdio>
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

namespace sandboxd::evidence {
namespace {

constexpr std::string_view ledgerTables = R"(
CREATE TABLE records (
    sequence  INTEGER PRIMARY KEY,
    summary   TEXT NOT NULL,
    line      TEXT NOT NULL,
    run_id    TEXT COLLATE NOCASE AS (json_extract(summary, '$.runId')),
    timestamp TEXT AS (json_extract(summary, '$.timestamp')),
    policy    TEXT AS (json_extract(summary, '$.policy')),
    status    TEXT AS (json_extract(summary, '$.status')),
    service   TEXT AS (json_extract(summary, '$.service')),
    parent    TEXT AS (json_extract(summary, '$.parentRunId')),
    sha256    TEXT AS (json_extract(summary, '$.sha256'))
);
CREATE INDEX by_run_id ON records (run_id);
CREATE INDEX plain_runs ON records (sequence) WHERE service IS NULL AND parent IS NULL;
CREATE TABLE begun (run_id TEXT COLLATE NOCASE NOT NULL, line TEXT NOT NULL);
CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
)";

// A commit reaches the kernel, so it survives the daemon; LogSyncer takes it to the disk.
constexpr std::string_view connectionSettings = R"(
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
PRAGMA wal_autocheckpoint = 2000;
PRAGMA journal_size_limit = 16777216;
PRAGMA cache_size = -512;
PRAGMA secure_delete = FAST;
)";

constexpr std::uintmax_t sqliteHeaderBytes = 100;

void createTables(Database& database) {
    Transaction transaction(database);
    database.script(std::string(ledgerTables));
    // An index for each set of filters. Those by service hold only services' records, so a run does not pay for them.
    for (const bool policy : {false, true}) {
        for (const bool status : {false, true}) {
            for (const bool service : {false, true}) {
                database.script(fmt::format("CREATE INDEX {} ON records ({}{}{}timestamp){}",
                                            listIndex(policy, status, service), policy ? "policy, " : "",
                                            status ? "status, " : "", service ? "service, " : "",
                                            service ? " WHERE service IS NOT NULL" : ""));
            }
        }
    }
    database.script(fmt::format("PRAGMA user_version = {}", ledgerFormat));
    transaction.commit();
}

std::string readSeed(const HostPath& path) {
    const Fd file = openFile(path, O_RDONLY);
    if ((statOf(file.get()).st_mode & (S_IRWXG | S_IRWXO)) != 0) {
        throw Error("other users have access to the ledger's key", "run: chmod 600 " + path.native());
    }
    const auto seed = parseKey(readAll(file.get(), path.native()));
    if (!seed) {
        throw Error(path.native() + " is not a key of 64 hexadecimal digits", "restore it from a backup");
    }
    return *seed;
}

/// The file gets its name only once it is whole and synced, so one that is empty is always damage.
void createLedger(const LedgerFiles& files) {
    const HostPath draft = files.database.native() + ".new";
    const Fd file = openFile(draft, O_WRONLY | O_CREAT | O_TRUNC, 0600); // SQLite gives its other files this mode
    {
        Database database(draft);
        database.script("PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF");
        createTables(database);
    }
    checked(::fsync(file.get()), "sync", draft.native());
    checked(::rename(draft.c_str(), files.database.c_str()), "create", files.database.native());
}

} // namespace

Database openLedgerDatabase(const LedgerFiles& files) {
    const std::string name = files.database.native();
    if (!std::filesystem::exists(files.database)) {
        for (const HostPath& trace : {files.key, files.log}) {
            if (std::filesystem::exists(trace)) {
                throw Error(fmt::format("the ledger {} is missing, though {} is there", name, trace.native()),
                            restoreRemedy(files.database));
            }
        }
        createLedger(files);
    }
    // SQLite would take it for a new database, and delete the log that may hold all that is left.
    if (std::filesystem::file_size(files.database) < sqliteHeaderBytes) {
        throw Error(fmt::format("the ledger {} was emptied", name), restoreRemedy(files.database));
    }
    Database database(files.database);
    database.tidyOnClose(!std::filesystem::exists(files.log));
    const std::uint64_t format = database.number("PRAGMA user_version");
    if (format > ledgerFormat) {
        throw Error(fmt::format("the ledger {} has format {}, and this sandboxd knows only format {}", name, format,
                                ledgerFormat),
                    "use a newer sandboxd, or another --state-dir");
    }
    if (format == 0) {
        throw Error(name + " is not a ledger", restoreRemedy(files.database));
    }
    database.tidyOnClose(true);
    database.script(std::string(connectionSettings));
    database.number("PRAGMA user_version"); // the first read after a change of journal makes the log
    return database;
}

std::string loadSeed(const LedgerFiles& files, Database& database) {
    std::string ledgersKey;
    if (Rows rows = database.query("SELECT value FROM facts WHERE name = 'publicKey'"); rows.next()) {
        ledgersKey = rows.text(0);
    }
    const std::string remedy = restoreRemedy(files.database);
    if (!std::filesystem::exists(files.key)) {
        if (!ledgersKey.empty()) {
            throw Error(fmt::format("the ledger's key {} is missing", files.key.native()), remedy);
        }
        replaceFile(files.key, SigningKey::randomSeed() + "\n");
    }
    std::string seed = readSeed(files.key);
    const SigningKey key(seed);
    if (ledgersKey.empty()) {
        database.execute("INSERT INTO facts VALUES ('publicKey', ?)", key.publicKey());
    } else if (key.publicKey() != ledgersKey) {
        throw Error(files.key.native() + " is not the key that signed this ledger", remedy);
    }
    return seed;
}

std::string listIndex(bool byPolicy, bool byStatus, bool byService) {
    return fmt::format("by_{}{}{}time", byPolicy ? "policy_" : "", byStatus ? "status_" : "",
                       byService ? "service_" : "");
}

} // namespace sandboxd::evidence
