#pragma once

#include "common/evidence/record.hpp"
#include "common/json/codec_fwd.hpp"
#include "common/sys/path.hpp"
#include "daemon/evidence/ledger_types.hpp"

#include <exception>
#include <memory>

namespace sandboxd::evidence {

struct StoredRecord {
    std::uint64_t sequence = 0;
    std::string summary;
    /// The record's canonical JSON, with its seal.
    std::string line;
};

/// A stretch of the chain, small enough that a run does not notice it being read.
struct LedgerPage {
    /// On the first page of a ledger that was pruned.
    std::optional<std::string> marker;
    std::vector<StoredRecord> records;
    /// What is left of the records that there were at the first page.
    std::optional<SequenceRange> next;
};

/// One `begin` or `append` that may share its transaction with others.
struct LedgerWrite {
    enum class Kind { Begin, Append };

    Kind kind = Kind::Append;
    Record record;
    /// After `commit`: what `begin` or `append` would have thrown.
    std::exception_ptr failure;
};

/// Every record, chained and signed, in SQLite. Its calls block, and one thread makes them all.
/// A call that throws has changed nothing, except that `pruneSome` may have removed its batch.
class Ledger {
public:
    /// Opens or creates the ledger and its key, and closes the runs that an earlier daemon left open.
    /// With `maxRecords`, older records are pruned as new ones come.
    Ledger(const HostPath& stateDirectory, std::optional<std::uint64_t> maxRecords);
    Ledger(const Ledger&) = delete;
    Ledger& operator=(const Ledger&) = delete;
    ~Ledger();

    /// Chains, signs and stores a final record, begun or not, and fills in its `integrity`.
    void append(Record& record);
    /// Makes every write that was submitted, in order and in one transaction. One that fails does not fail the others.
    void commit();

    /// Removes a batch of the oldest records, and says how many. Call it until that is 0.
    std::uint64_t pruneSome(const Retention& request);
    /// Gives the space that pruning freed back to the disk.
    void shrink();

    [[nodiscard]] LedgerSize info() const;

    /// The newest `run`, or command in a named sandbox, that has ended.
    [[nodiscard]] std::optional<std::string> newestRunId() const;
    /// The stored line for a run's id, a unique start of one, or "last". Throws, saying why, if there is none.
    [[nodiscard]] std::string findLine(std::string_view id) const;
    [[nodiscard]] Record find(std::string_view id) const;
    [[nodiscard]] RecordList list(const RecordFilter& request) const;
    /// The first page, or the one that an earlier page's `next` names. Throws if that has been pruned since.
    [[nodiscard]] LedgerPage page(const std::optional<SequenceRange>& range) const;
    /// The signed count and last hash.
    [[nodiscard]] Json head() const;

    // Any thread may call these three.
    /// Leaves `write` for the next `commit`.
    void submit(std::shared_ptr<LedgerWrite> write);
    [[nodiscard]] const std::string& publicKey() const;
    /// Waits until all that was appended is on the disk.
    void sync() const;

private:
    struct State;
    std::unique_ptr<State> state_;
};

} // namespace sandboxd::evidence
