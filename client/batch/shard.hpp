#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace sandboxd::client {

inline constexpr std::uint64_t maxShards = 1 << 20;

/// Every `count`th job, from job number `first` on.
struct Shard {
    /// From 1 to `count`.
    std::uint64_t first = 1;
    std::uint64_t count = 1;

    [[nodiscard]] bool has(std::uint64_t number) const { return number % count == first % count; }
    /// "I/N"
    [[nodiscard]] std::string name() const;
};

/// "I/N". 0/N is N/N, so shards may be counted from 0 or from 1. Nothing for another text.
std::optional<Shard> parseShard(std::string_view text);

/// The shard of this task of a Slurm array, if it is one. Throws Error for an array that has gaps.
std::optional<Shard> slurmShard();

} // namespace sandboxd::client
