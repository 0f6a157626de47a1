#pragma once

#include "common/evidence/chain_report.hpp"
#include "common/evidence/checkpoint.hpp"

namespace sandboxd::evidence {

/// What the user knows from elsewhere.
struct TrustAnchors {
    /// A public key in hexadecimal.
    std::optional<std::string> key;
    /// The JSON text of a head.
    std::optional<std::string> head;
};

/// All that the chain needs of a record or a marker. Finding it is the costly part of a check, and needs no order.
struct ChainEntry {
    bool isObject = false;
    std::optional<Seal> seal;
    /// 0 for what is not a ledger's record.
    std::uint64_t sequence = 0;
    std::optional<std::string> previousSha256;
    std::optional<std::string> runId;
    bool claimsToBeMarker = false;
    /// Given for a prune marker that is intact.
    std::optional<Checkpoint> marker;
    /// Its place in a file.
    std::optional<std::uint64_t> line;
};

ChainEntry examineEntry(const CanonicalText& entry);

/// Checks a chain, one entry at a time and in constant memory, up to its first fault.
class ChainVerifier {
public:
    /// Throws Error for a key or a head that is not one, and when the two disagree.
    explicit ChainVerifier(const TrustAnchors& anchors);

    /// Takes the next record, or first of all a prune marker.
    void add(const ChainEntry& entry);
    /// For one record that was kept by itself: takes the records before it on its word.
    void startAt(const ChainEntry& record);
    /// Whether `record` has the number that comes next.
    [[nodiscard]] bool expects(const ChainEntry& record) const;
    /// Faults the record that would be next, for a reason that only the caller can see.
    void reject(const ChainEntry& entry, std::string_view reason);

    /// Whether no further entry can change the report.
    [[nodiscard]] bool settled() const;
    /// Ends the object's use.
    ChainReport finish();

private:
    void addMarker(const ChainEntry& marker);
    void addRecord(const ChainEntry& record);
    void lookForDropped(const ChainEntry& entry);
    bool acceptKey(const std::string& publicKey, std::uint64_t sequence, const ChainEntry& entry);
    void compareWithHead(const ChainEntry& entry);
    void fail(FaultKind kind, std::uint64_t sequence, const ChainEntry& entry, std::string_view what);

    ChainReport report_;
    std::optional<ChainPosition> head_;
    ChainPosition reached_;
};

} // namespace sandboxd::evidence
