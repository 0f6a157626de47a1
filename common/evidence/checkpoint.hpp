#pragma once

#include "common/evidence/seal.hpp"
#include "common/text/enum_names.hpp"

#include <cstdint>

namespace sandboxd::evidence {

/// A place in the chain: after `count` records, the newest of which has this hash.
struct ChainPosition {
    std::uint64_t count = 0;
    std::string lastSha256 = std::string(64, '0');
};

/// A head says where the chain ended at some time. A prune marker says where what is kept of it begins.
BOOST_DEFINE_ENUM_CLASS(CheckpointType, Head, Pruned)

struct Checkpoint {
    ChainPosition position;
    std::string publicKey;
};

Json signCheckpoint(CheckpointType type, const ChainPosition& position, const SigningKey& key);

/// Whether `document` says that it is one. It may be lying.
bool claimsToBe(CheckpointType type, const Json& document);

/// Nothing unless `document` is of that type and its seal holds.
std::optional<Checkpoint> intactCheckpoint(CheckpointType type, const Json& document);

} // namespace sandboxd::evidence
