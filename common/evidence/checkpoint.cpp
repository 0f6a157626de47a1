#include "common/evidence/checkpoint.hpp"

#include "common/json/json.hpp"
#include "common/text/text.hpp"

namespace sandboxd::evidence {

Json signCheckpoint(CheckpointType type, const ChainPosition& position, const SigningKey& key) {
    Json document{{"type", nameOf(type)},
                  {"count", position.count},
                  {"lastSha256", position.lastSha256},
                  {"publicKey", key.publicKey()},
                  {"timestamp", timestampOf()}};
    key.seal(document);
    return document;
}

bool claimsToBe(CheckpointType type, const Json& document) {
    return document.is_object() && document.value("type", Json()) == nameOf(type);
}

std::optional<Checkpoint> intactCheckpoint(CheckpointType type, const Json& document) {
    const auto seal = claimsToBe(type, document) ? intactSeal(document) : std::nullopt;
    if (!seal) {
        return std::nullopt;
    }
    const Json count = document.value("count", Json());
    const Json lastSha256 = document.value("lastSha256", Json());
    if (!count.is_number_unsigned() || !lastSha256.is_string() ||
        document.value("publicKey", Json()) != seal->publicKey) {
        return std::nullopt;
    }
    return Checkpoint{.position = {.count = count.get<std::uint64_t>(), .lastSha256 = lastSha256.get<std::string>()},
                      .publicKey = seal->publicKey};
}

} // namespace sandboxd::evidence
