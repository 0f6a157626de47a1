#include "common/evidence/record_json.hpp"
#include "common/json/json.hpp"
#include "common/sys/error.hpp"
#include "common/text/text.hpp"
#include "daemon/evidence/ledger_state.hpp"
#include "daemon/evidence/stored_summary.hpp"
#include "daemon/evidence/time_bound.hpp"

#include <algorithm>
#include <fmt/format.h>

// The ledger's reading half. Each query goes through an index, so none costs more as the ledger grows.
namespace sandboxd::evidence {
namespace {

constexpr std::size_t pageBytes = 256 << 10;
/// Sorts after every id and every timestamp.
constexpr std::string_view afterAllText = "\x7f";

std::uint64_t sizeOnDisk(const HostPath& file) {
    std::error_code missing;
    const std::uintmax_t size = std::filesystem::file_size(file, missing);
    return missing ? 0 : size;
}

std::uint64_t sequenceOfRun(Database& database, std::string_view id) {
    if (Rows exact = database.query("SELECT sequence FROM records WHERE run_id = ? ORDER BY sequence DESC", id);
        exact.next()) {
        return exact.number(0);
    }
    const std::string shown = printable(id.substr(0, 80));
    const std::string end = std::string(id).append(afterAllText);
    Rows rows = database.query("SELECT sequence, run_id FROM records WHERE run_id >= ? AND run_id < ?", id, end);
    if (!id.empty() && rows.next()) {
        const std::uint64_t sequence = rows.number(0);
        const std::string first = rows.text(1);
        if (rows.next()) {
            throw Error(
                fmt::format("more than one run's id starts with \"{}\", such as {} and {}", shown, first, rows.text(1)),
                "give more of the id");
        }
        return sequence;
    }
    if (!id.empty() && database.query("SELECT 1 FROM begun WHERE run_id >= ? AND run_id < ?", id, end).next()) {
        throw Error(fmt::format("run {} has not ended, so it has no record yet", shown), "see: sandboxctl status");
    }
    throw Error(fmt::format("the ledger has no record of a run \"{}\"", shown), "see: sandboxctl evidence list");
}

} // namespace

LedgerSize Ledger::info() const {
    return {.records = state_->end.count - state_->pruned,
            .bytes = sizeOnDisk(state_->files.database) + sizeOnDisk(state_->files.log)};
}

std::optional<std::string> Ledger::newestRunId() const {
    const std::uint64_t named = state_->database.number("SELECT value FROM facts WHERE name = 'newestNamedCommand'");
    const std::uint64_t plain = state_->database.number(
        "SELECT sequence FROM records INDEXED BY plain_runs WHERE service IS NULL AND parent IS NULL "
        "AND json_extract(summary, '$.sandbox') IS NULL ORDER BY sequence DESC LIMIT 1");
    Rows rows = state_->database.query("SELECT run_id FROM records WHERE sequence = ?", std::max(named, plain));
    return rows.next() ? std::optional(rows.text(0)) : std::nullopt;
}

std::string Ledger::findLine(std::string_view id) const {
    const auto runId = id == "last" ? newestRunId() : std::string(id);
    if (!runId) {
        throw Error("there is no last run: the ledger holds none", "start one with: sandboxctl run -- COMMAND");
    }
    Rows rows =
        state_->database.query("SELECT line FROM records WHERE sequence = ?", sequenceOfRun(state_->database, *runId));
    rows.next();
    return rows.text(0);
}

Record Ledger::find(std::string_view id) const {
    return recordFromJson(parseJson(findLine(id)));
}

RecordList Ledger::list(const RecordFilter& request) const {
    if (request.limit < 1 || request.limit > maxListedRecords) {
        throw Error(fmt::format("limit must be from 1 to {}", maxListedRecords),
                    "for more, pass the answer's `next` as `after`");
    }
    const std::string since = request.since ? parseTimeBound(*request.since) : "";
    std::string until = request.until ? parseTimeBound(*request.until) : std::string(afterAllText);
    if (request.after) {
        Rows rows = state_->database.query("SELECT timestamp FROM records WHERE sequence = ?", *request.after);
        if (!rows.next()) {
            throw Error(fmt::format("record {}, where this list stopped, is not in the ledger", *request.after),
                        "list again from the start");
        }
        until = rows.text(0);
    }
    const std::string sql =
        fmt::format("SELECT summary FROM records INDEXED BY {} WHERE {}{}{}timestamp >= ?4 AND timestamp <= ?5 "
                    "AND (timestamp < ?5 OR sequence < ?6) ORDER BY timestamp DESC, sequence DESC",
                    listIndex(request.policy.has_value(), request.status.has_value(), request.service.has_value()),
                    request.policy ? "policy = ?1 AND " : "", request.status ? "status = ?2 AND " : "",
                    request.service ? "service = ?3 AND " : "");
    Rows rows = state_->database.query(sql, request.policy.value_or(""), request.status ? nameOf(*request.status) : "",
                                       request.service.value_or(""), since, until, request.after.value_or(0));
    RecordList list;
    while (rows.next()) {
        if (list.records.size() == request.limit) {
            list.next = list.records.back().sequence;
            break;
        }
        list.records.push_back(readSummary(rows.text(0)));
    }
    return list;
}

LedgerPage Ledger::page(const std::optional<SequenceRange>& range) const {
    if (range && range->after < state_->pruned) {
        throw Error("records were pruned while the ledger was being read", "try again");
    }
    const auto [after, through] = range.value_or(SequenceRange{.after = 0, .through = state_->end.count});
    LedgerPage page{.marker = range ? std::nullopt : state_->marker()};
    Rows rows = state_->database.query(
        "SELECT sequence, summary, line FROM records WHERE sequence > ? AND sequence <= ? ORDER BY sequence", after,
        through);
    for (std::size_t bytes = 0; rows.next(); bytes += page.records.back().line.size()) {
        if (bytes >= pageBytes) {
            page.next = {.after = page.records.back().sequence, .through = through};
            break;
        }
        page.records.push_back({.sequence = rows.number(0), .summary = rows.text(1), .line = rows.text(2)});
    }
    return page;
}

Json Ledger::head() const {
    return signCheckpoint(CheckpointType::Head, state_->end, state_->key);
}

} // namespace sandboxd::evidence
