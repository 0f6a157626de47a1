#include "common/evidence/chain_verifier.hpp"

#include "common/json/json.hpp"
#include "common/sys/error.hpp"
#include "common/text/text.hpp"

#include <fmt/format.h>

namespace sandboxd::evidence {

ChainEntry examineEntry(const CanonicalText& entry) {
    ChainEntry found{.isObject = entry.root().isObject(),
                     .seal = intactSeal(entry),
                     .sequence = entry["integrity"]["sequence"].number().value_or(0),
                     .previousSha256 = entry["integrity"]["previousEvidenceSha256"].string(),
                     .runId = entry["runId"].string(),
                     .claimsToBeMarker = entry["type"].string() == nameOf(CheckpointType::Pruned)};
    if (found.claimsToBeMarker) {
        found.marker = intactCheckpoint(CheckpointType::Pruned, parseSealed(entry.text()));
    }
    return found;
}

ChainVerifier::ChainVerifier(const TrustAnchors& anchors) {
    if (anchors.key) {
        report_.publicKey = parseKey(*anchors.key);
        if (!report_.publicKey) {
            throw Error("the key must be 64 hexadecimal digits", "it is `publicKey` in: sandboxctl evidence head");
        }
    }
    if (anchors.head) {
        const auto head = intactCheckpoint(CheckpointType::Head, parseSealed(*anchors.head));
        if (!head) {
            throw Error("the head was changed, or is not a head", "give what `sandboxctl evidence head` printed");
        }
        if (report_.publicKey && report_.publicKey != head->publicKey) {
            throw Error("the head is signed by another key than the one given: " + head->publicKey);
        }
        report_.publicKey = head->publicKey;
        head_ = head->position;
    }
    if (!report_.publicKey) {
        report_.notices.emplace_back("the key was taken from the records, so anyone could have made them; "
                                     "give the key that you trust with --key, or a head with --head");
    }
    if (!head_) {
        report_.notices.emplace_back("records cut from the end would not show; give a head kept elsewhere with --head");
    }
}

void ChainVerifier::add(const ChainEntry& entry) {
    if (report_.fault) {
        lookForDropped(entry);
    } else if (reached_.count == 0 && entry.claimsToBeMarker) {
        addMarker(entry);
    } else {
        addRecord(entry);
    }
}

void ChainVerifier::startAt(const ChainEntry& record) {
    if (record.previousSha256 && record.sequence > 0) {
        reached_ = {.count = record.sequence - 1, .lastSha256 = *record.previousSha256};
    }
}

bool ChainVerifier::expects(const ChainEntry& record) const {
    return record.sequence == reached_.count + 1;
}

void ChainVerifier::reject(const ChainEntry& entry, std::string_view reason) {
    if (!report_.fault) {
        fail(FaultKind::Changed, reached_.count + 1, entry, fmt::format("was changed: {}", reason));
    }
}

void ChainVerifier::addMarker(const ChainEntry& marker) {
    const auto& start = marker.marker;
    if (!start) {
        fail(FaultKind::Changed, 0, marker, "was changed: its hash or signature does not match");
    } else if (acceptKey(start->publicKey, 0, marker)) {
        reached_ = start->position;
        report_.pruned = reached_.count;
        compareWithHead(marker);
    }
}

void ChainVerifier::addRecord(const ChainEntry& record) {
    const std::uint64_t expected = reached_.count + 1;
    if (!record.isObject) {
        reject(record, "it is not a JSON object, or it repeats a key");
        return;
    }
    const auto& seal = record.seal;
    if (!seal) {
        reject(record, "its hash or signature does not match");
        return;
    }
    if (!acceptKey(seal->publicKey, expected, record)) {
        return;
    }
    const std::uint64_t sequence = record.sequence;
    if (sequence == 0) {
        fail(FaultKind::Changed, expected, record, "is not here: a head or a prune marker stands in its place");
    } else if (sequence > expected) {
        fail(FaultKind::Dropped, expected, {.line = record.line},
             fmt::format("was dropped: record {} stands in its place", sequence));
    } else if (sequence < expected) {
        fail(FaultKind::Repeated, sequence, record, fmt::format("is repeated after record {}", reached_.count));
    } else if (record.previousSha256 != reached_.lastSha256) {
        fail(FaultKind::OtherChain, sequence, record, "does not follow the record before it: it is of another chain");
    } else {
        reached_ = {.count = sequence, .lastSha256 = seal->sha256};
        ++report_.records;
        compareWithHead(record);
    }
}

void ChainVerifier::lookForDropped(const ChainEntry& entry) {
    if (!report_.fault || report_.fault->kind != FaultKind::Dropped) {
        return;
    }
    if (const std::uint64_t missing = report_.fault->sequence; entry.sequence == missing) {
        fail(FaultKind::Moved, missing, entry, "was moved: it comes after a later record");
    } else if (missing == 1 && entry.claimsToBeMarker) {
        fail(FaultKind::Moved, 0, entry, "was moved: it must come first");
    }
}

bool ChainVerifier::acceptKey(const std::string& publicKey, std::uint64_t sequence, const ChainEntry& entry) {
    if (report_.publicKey && report_.publicKey != publicKey) {
        fail(FaultKind::OtherKey, sequence, entry, "is signed by another key: " + publicKey);
        return false;
    }
    report_.publicKey = publicKey;
    return true;
}

void ChainVerifier::compareWithHead(const ChainEntry& entry) {
    if (head_ && head_->count == reached_.count && head_->lastSha256 != reached_.lastSha256) {
        fail(FaultKind::OtherChain, reached_.count, entry,
             "is not the one that the head names: the chain up to here was written anew");
    }
}

void ChainVerifier::fail(FaultKind kind, std::uint64_t sequence, const ChainEntry& entry, std::string_view what) {
    ChainFault fault{.kind = kind, .sequence = sequence, .line = entry.line};
    fault.message = sequence == 0 ? "the prune marker" : fmt::format("record {}", sequence);
    if (entry.runId) {
        fault.runId = printable(entry.runId->substr(0, 80));
        fault.message += fmt::format(" (run {})", *fault.runId);
    }
    fault.message += fmt::format(" {}", what);
    report_.fault = std::move(fault);
}

bool ChainVerifier::settled() const {
    return report_.fault && report_.fault->kind != FaultKind::Dropped;
}

ChainReport ChainVerifier::finish() {
    if (!report_.fault && head_ && head_->count > reached_.count) {
        fail(FaultKind::CutOff, reached_.count + 1, {},
             fmt::format("is missing: the end was cut off, for the head counts {} records", head_->count));
    }
    if (head_ && head_->count < report_.pruned) {
        report_.notices.emplace_back("the head's record has been pruned, so the head confirms only the key");
    } else if (head_ && head_->count < reached_.count) {
        report_.notices.push_back(
            fmt::format("the head ends at record {}: later records cut from the end would not show", head_->count));
    }
    report_.ok = !report_.fault;
    if (!report_.ok) {
        report_.notices.clear(); // they qualify a success
    }
    return std::move(report_);
}

} // namespace sandboxd::evidence
