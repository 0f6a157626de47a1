#include "daemon/evidence/ledger.hpp"

#include "common/evidence/record_json.hpp"
#include "common/evidence/record_writer.hpp"
#include "common/evidence/sha256.hpp"
#include "common/sys/error.hpp"
#include "common/text/text.hpp"
#include "daemon/evidence/ledger_state.hpp"
#include "daemon/evidence/stored_summary.hpp"
#include "daemon/evidence/time_bound.hpp"
#include "daemon/loop/log.hpp"

#include <algorithm>

namespace sandboxd::evidence {
namespace {

constexpr std::uint64_t pruneBatch = 32;
constexpr std::uint64_t vacuumPages = 128;

Record closingRecord(const std::string& runId, const std::string& begun) {
    Record record;
    try {
        record = recordFromJson(parseJson(begun));
    } catch (const Error& failure) {
        record.timestamp = timestampOf();
        record.notices.push_back(fmt::format("what was noted at the run's start is damaged: {}", failure.what()));
    }
    record.runId = runId;
    record.status = Status::Failed;
    record.verdict = Verdict::Failed;
    record.result = {.reason = "interrupted: the daemon stopped before it recorded the end of this run"};
    return record;
}

std::optional<Record> oldestOpenRun(Database& database) {
    Rows rows = database.query("SELECT run_id, line FROM begun ORDER BY rowid LIMIT 1");
    return rows.next() ? std::optional(closingRecord(rows.text(0), rows.text(1))) : std::nullopt;
}

void removeSeal(Integrity& integrity) {
    integrity.sequence.reset();
    integrity.previousEvidenceSha256.reset();
    integrity.evidenceSha256.reset();
    integrity.signature.reset();
}

} // namespace

Ledger::State::State(const HostPath& stateDirectory, std::optional<std::uint64_t> cap)
    : files(stateDirectory),
      reserve(files.reserve),
      database(openLedgerDatabase(files)),
      key(loadSeed(files, database)),
      syncer(files.log),
      maxRecords(cap) {
    // A damaged marker is for `verify` to report, and must not keep the daemon from starting.
    if (const auto line = marker()) {
        if (const auto start = intactCheckpoint(CheckpointType::Pruned, Json::parse(*line, nullptr, false))) {
            end = start->position;
            pruned = end.count;
        }
    }
    Rows newest = database.query("SELECT sequence, sha256 FROM records ORDER BY sequence DESC LIMIT 1");
    if (newest.next() && newest.number(0) > end.count) {
        end = {.count = newest.number(0), .lastSha256 = newest.text(1)};
    }
}

std::optional<std::string> Ledger::State::marker() {
    Rows rows = database.query("SELECT value FROM facts WHERE name = 'marker'");
    return rows.next() ? std::optional(rows.text(0)) : std::nullopt;
}

void Ledger::State::requireRoomToBegin() {
    // A run's start may fit into space that the log already has, when its end would not.
    if (reserve.diskIsFull()) {
        throw Error(fmt::format("cannot record the run: the disk of {} is full (less than {} is free)",
                                files.database.native(), humanBytes(roomForARecord)),
                    "make room on it, for example with: sandboxctl evidence prune --keep 1000");
    }
    reserve.take();
}

void Ledger::State::insert(Record& record, ChainPosition& position) {
    Integrity& integrity = record.integrity;
    removeSeal(integrity);
    integrity.signatureUnavailable.reset();
    integrity.sequence = ++position.count;
    integrity.previousEvidenceSha256 = position.lastSha256;
    position.lastSha256 = sha256Hex(canonicalRecord(record));
    integrity.evidenceSha256 = position.lastSha256;
    integrity.signature = Signature{.publicKey = key.publicKey(), .value = key.sign(position.lastSha256)};

    const CanonicalText line(canonicalRecord(record));
    database.execute("INSERT INTO records VALUES (?, ?, ?)", position.count, summaryOf(line), line.text());
    database.execute("DELETE FROM begun WHERE run_id = ?", record.runId);
    if (record.sandbox && record.parentRunId) { // format 1 has no index that finds these
        database.execute("REPLACE INTO facts VALUES ('newestNamedCommand', ?)", position.count);
    }
}

void Ledger::State::write(std::span<const std::shared_ptr<LedgerWrite>> writes) {
    const auto begins = [](const auto& write) { return write->kind == LedgerWrite::Kind::Begin; };
    if (std::ranges::any_of(writes, begins)) {
        requireRoomToBegin();
    }
    ChainPosition position = end;
    std::uint64_t prunedAfter = pruned;
    Transaction transaction(database);
    for (const auto& next : writes) {
        if (begins(next)) {
            database.execute("INSERT INTO begun VALUES (?, ?)", next->record.runId, canonicalRecord(next->record));
        } else {
            insert(next->record, position);
        }
    }
    if (maxRecords && position.count > end.count && position.count - pruned > *maxRecords) {
        prunedAfter = position.count - *maxRecords;
        removeThrough(prunedAfter);
    }
    transaction.commit();
    syncer.noteWrite();
    pruned = prunedAfter;
    end = std::move(position);
}

void Ledger::State::removeThrough(std::uint64_t sequence) {
    ChainPosition position{.count = sequence};
    if (Rows rows = database.query("SELECT sha256 FROM records WHERE sequence = ?", sequence); rows.next()) {
        position.lastSha256 = rows.text(0);
    }
    database.execute("DELETE FROM records WHERE sequence <= ?", sequence);
    database.execute("REPLACE INTO facts VALUES ('marker', ?)",
                     canonicalJson(signCheckpoint(CheckpointType::Pruned, position, key)));
}

void Ledger::State::makeRoom() {
    if (!reserve.diskIsFull()) {
        return;
    }
    reserve.release();
    try {
        database.script("PRAGMA wal_checkpoint(TRUNCATE)");
    } catch (const Error& failure) {
        log::warn("{}", failure.what()); // the log may still have room for what follows
    }
}

void Ledger::State::vacuum() {
    const std::uint64_t freePages = database.number("PRAGMA freelist_count");
    for (std::uint64_t done = 0; done < freePages; done += vacuumPages) {
        makeRoom();
        database.script(fmt::format("PRAGMA incremental_vacuum({})", vacuumPages));
    }
}

Ledger::Ledger(const HostPath& stateDirectory, std::optional<std::uint64_t> maxRecords) {
    if (maxRecords == 0U) {
        throw Error("--max-records must be at least 1", "leave it out to keep every record");
    }
    state_ = std::make_unique<State>(stateDirectory, maxRecords);
    state_->reserve.take();
    state_->syncer.noteWrite(); // a daemon that was killed may have left its last second unsynced
    try {
        while (auto record = oldestOpenRun(state_->database)) {
            append(*record);
            log::warn("run {} was interrupted, and is now recorded as failed", record->runId);
        }
        while (maxRecords && pruneSome({.keep = maxRecords}) > 0) {
        }
    } catch (const Error& failure) {
        // On a full disk the user needs a daemon, to prune with. The next start finishes this.
        log::warn("{}", failure.what());
    }
}

Ledger::~Ledger() = default;

void Ledger::append(Record& record) {
    const auto write = std::make_shared<LedgerWrite>(LedgerWrite{LedgerWrite::Kind::Append, record});
    state_->write({&write, 1});
    record.integrity = std::move(write->record.integrity);
}

void Ledger::submit(std::shared_ptr<LedgerWrite> write) {
    const std::scoped_lock lock(state_->submittedMutex);
    state_->submitted.push_back(std::move(write));
}

void Ledger::commit() {
    std::vector<std::shared_ptr<LedgerWrite>> writes;
    {
        const std::scoped_lock lock(state_->submittedMutex);
        writes.swap(state_->submitted);
    }
    const auto attempt = [this](std::span<const std::shared_ptr<LedgerWrite>> some) -> std::exception_ptr {
        try {
            state_->write(some);
            return nullptr;
        } catch (const std::exception&) {
            return std::current_exception();
        }
    };
    if (writes.size() > 1 && !attempt(writes)) {
        return;
    }
    for (const auto& write : writes) {
        write->failure = attempt({&write, 1});
        if (write->failure) {
            removeSeal(write->record.integrity);
        }
    }
}

std::uint64_t Ledger::pruneSome(const Retention& request) {
    if (!request.keep && !request.before) {
        throw Error("nothing says which records to prune", "give the number to keep, or a time to prune before");
    }
    State& state = *state_;
    const auto before = request.before ? std::optional(parseTimeBound(*request.before)) : std::nullopt;
    const std::uint64_t newestToGo = state.end.count - std::min(request.keep.value_or(0), state.end.count);
    std::uint64_t through = 0;
    std::uint64_t removed = 0;
    {
        Rows rows = state.database.query(
            "SELECT sequence, timestamp FROM records WHERE sequence <= ? ORDER BY sequence LIMIT ?", newestToGo,
            pruneBatch);
        for (; rows.next() && (!before || rows.text(1) < *before); ++removed) {
            through = rows.number(0);
        }
    }
    if (removed == 0) {
        return 0;
    }
    state.makeRoom();
    Transaction transaction(state.database);
    state.removeThrough(through);
    transaction.commit();
    state.syncer.noteWrite();
    state.pruned = through;
    state.vacuum();
    return removed;
}

void Ledger::shrink() {
    state_->database.script("PRAGMA wal_checkpoint(TRUNCATE)");
    state_->reserve.take();
}

const std::string& Ledger::publicKey() const {
    return state_->key.publicKey();
}

void Ledger::sync() const {
    state_->syncer.syncNow();
}

} // namespace sandboxd::evidence
