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

/// Parses a record, a marker or a head. Null if it is not JSON, or if it repeats a key: the seal covers only the last
/// of the two values, and another reader might take the first.
Json parseSealed(std::string_view text);

/// Checks a chain, one entry at a time and in constant memory, up to its first fault.
class ChainVerifier {
public:
    /// Throws Error for a key or a head that is not one, and when the two disagree.
    explicit ChainVerifier(const TrustAnchors& anchors);

    /// Takes the next record, or first of all a prune marker. `line` is its place in a file.
    void add(const Json& entry, std::optional<std::uint64_t> line = std::nullopt);
    /// For one record that was kept by itself: takes the records before it on its word.
    void startAt(const Json& record);
    /// Whether `record` has the number that comes next.
    [[nodiscard]] bool expects(const Json& record) const;
    /// Faults the record that would be next, for a reason that only the caller can see.
    void reject(const Json& entry, std::string_view reason);

    /// Whether no further entry can change the report.
    [[nodiscard]] bool settled() const;
    /// Ends the object's use.
    ChainReport finish();

private:
    void addMarker(const Json& marker);
    void addRecord(const Json& record);
    void lookForDropped(const Json& entry);
    bool acceptKey(const std::string& publicKey, std::uint64_t sequence, const Json& entry);
    void compareWithHead(const Json& entry);
    void fail(FaultKind kind, std::uint64_t sequence, const Json& entry, std::string_view what);

    ChainReport report_;
    std::optional<ChainPosition> head_;
    ChainPosition reached_;
    std::optional<std::uint64_t> line_;
};

} // namespace sandboxd::evidence
