#include "daemon/evidence/database.hpp"

#include "common/sys/error.hpp"

#include <algorithm>
#include <fmt/format.h>
#include <limits>
#include <sqlite3.h>

namespace sandboxd::evidence {
namespace {

std::string remedyFor(int code, const HostPath& database) {
    switch (code) {
    case SQLITE_FULL:
    case SQLITE_IOERR:
        return "make room on its disk, or check the disk";
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
        return restoreRemedy(database);
    case SQLITE_BUSY:
        return "close the other program that is writing to it";
    default:
        return "";
    }
}

int checkedSqlite(sqlite3* connection, int code) {
    if (code != SQLITE_OK && code != SQLITE_ROW && code != SQLITE_DONE) {
        const char* file = sqlite3_db_filename(connection, "main");
        throw Error(fmt::format("cannot use the ledger {}: {}", file, sqlite3_errmsg(connection)),
                    remedyFor(code, file));
    }
    return code;
}

void endUse(sqlite3_stmt* statement) {
    sqlite3_reset(statement);
    sqlite3_clear_bindings(statement);
}

} // namespace

std::string restoreRemedy(const HostPath& database) {
    return fmt::format("restore it from a backup, or move {}* away to start a new ledger",
                       HostPath(database).replace_extension(".").native());
}

Rows::Rows(sqlite3_stmt* statement) : statement_(statement, endUse) {}

void Rows::bind(int index, std::string_view text) {
    checkedSqlite(sqlite3_db_handle(statement_.get()),
                  sqlite3_bind_text64(statement_.get(), index, text.empty() ? "" : text.data(), text.size(),
                                      SQLITE_TRANSIENT, SQLITE_UTF8));
}

void Rows::bind(int index, std::uint64_t number) {
    const auto bounded = std::min<std::uint64_t>(number, std::numeric_limits<sqlite3_int64>::max());
    checkedSqlite(sqlite3_db_handle(statement_.get()),
                  sqlite3_bind_int64(statement_.get(), index, static_cast<sqlite3_int64>(bounded)));
}

bool Rows::next() {
    return checkedSqlite(sqlite3_db_handle(statement_.get()), sqlite3_step(statement_.get())) == SQLITE_ROW;
}

std::string Rows::text(int column) const {
    const auto* bytes = reinterpret_cast<const char*>(sqlite3_column_text(statement_.get(), column));
    const auto size = static_cast<std::size_t>(sqlite3_column_bytes(statement_.get(), column));
    return bytes == nullptr ? std::string() : std::string(bytes, size);
}

std::uint64_t Rows::number(int column) const {
    return static_cast<std::uint64_t>(sqlite3_column_int64(statement_.get(), column));
}

Database::Database(const HostPath& file) : connection_(nullptr, sqlite3_close) {
    sqlite3* connection = nullptr;
    const int code = sqlite3_open_v2(file.c_str(), &connection, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr);
    connection_.reset(connection);
    if (code != SQLITE_OK) {
        throw Error(fmt::format("cannot open the ledger {}: {}", file.native(), sqlite3_errstr(code)));
    }
    sqlite3_busy_timeout(connection, 2000);
}

void Database::tidyOnClose(bool tidy) {
    sqlite3_db_config(connection_.get(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, tidy ? 0 : 1, nullptr);
}

void Database::script(const std::string& sql) {
    checkedSqlite(connection_.get(), sqlite3_exec(connection_.get(), sql.c_str(), nullptr, nullptr, nullptr));
}

std::uint64_t Database::number(std::string_view sql) {
    Rows rows = query(sql);
    return rows.next() ? rows.number(0) : 0;
}

sqlite3_stmt* Database::prepared(std::string_view sql) {
    if (const auto known = statements_.find(sql); known != statements_.end()) {
        return known->second.get();
    }
    sqlite3_stmt* statement = nullptr;
    checkedSqlite(connection_.get(), sqlite3_prepare_v3(connection_.get(), sql.data(), static_cast<int>(sql.size()),
                                                        SQLITE_PREPARE_PERSISTENT, &statement, nullptr));
    return statements_.try_emplace(std::string(sql), statement, sqlite3_finalize).first->second.get();
}

Transaction::Transaction(Database& database) : database_(database) {
    database_.execute("BEGIN IMMEDIATE");
}

Transaction::~Transaction() {
    // After some failures, such as a full disk, SQLite has rolled back by itself.
    if (sqlite3_get_autocommit(database_.connection_.get()) == 0) {
        sqlite3_exec(database_.connection_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
    }
}

void Transaction::commit() {
    database_.execute("COMMIT");
}

} // namespace sandboxd::evidence
