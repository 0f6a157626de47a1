#pragma once

#include "common/sys/path.hpp"

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>

struct sqlite3;
struct sqlite3_stmt;

namespace sandboxd::evidence {

/// What to do about a ledger that is damaged.
std::string restoreRemedy(const HostPath& database);

/// One use of a prepared statement.
class Rows {
public:
    explicit Rows(sqlite3_stmt* statement);

    void bind(int index, std::string_view text);
    void bind(int index, std::uint64_t number);

    /// Moves to the first or the next row. False when there is none.
    bool next();
    [[nodiscard]] std::string text(int column) const;
    [[nodiscard]] std::uint64_t number(int column) const;

private:
    std::unique_ptr<sqlite3_stmt, void (*)(sqlite3_stmt*)> statement_;
};

/// An SQLite connection that prepares each statement once. Every failure is an Error.
class Database {
public:
    explicit Database(const HostPath& file);

    /// Whether closing moves the write-ahead log into the file and removes it.
    void tidyOnClose(bool tidy);

    /// Any number of statements, used once.
    void script(const std::string& sql);

    template <typename... Values>
    Rows query(std::string_view sql, const Values&... values) {
        Rows rows(prepared(sql));
        [[maybe_unused]] int index = 0;
        (rows.bind(++index, values), ...);
        return rows;
    }

    template <typename... Values>
    void execute(std::string_view sql, const Values&... values) {
        query(sql, values...).next();
    }

    /// The first column of the first row; 0 if there is none.
    std::uint64_t number(std::string_view sql);

private:
    friend class Transaction;
    sqlite3_stmt* prepared(std::string_view sql);

    std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
    std::map<std::string, std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>, std::less<>> statements_;
};

/// Rolls back unless it was committed.
class Transaction {
public:
    explicit Transaction(Database& database);
    Transaction(const Transaction&) = delete;
    Transaction& operator=(const Transaction&) = delete;
    ~Transaction();

    void commit();

private:
    Database& database_;
};

} // namespace sandboxd::evidence
