#include "client/batch/shard.hpp"

#include "common/sys/error.hpp"
#include "common/sys/process.hpp"

#include <charconv>
#include <fmt/format.h>

namespace sandboxd::client {
namespace {

constexpr const char* shardRemedy = "give --shard I/N, or --shard 1/1 for all the jobs";

std::optional<std::uint64_t> shardNumber(std::string_view digits) {
    std::uint32_t number = 0;
    const auto [end, failure] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
    return failure == std::errc() && end == digits.data() + digits.size() ? std::optional(number) : std::nullopt;
}

Shard shardOf(std::uint64_t index, std::uint64_t count) {
    return {.first = index % count == 0 ? count : index % count, .count = count};
}

std::uint64_t slurmVariable(const std::string& part, std::optional<std::uint64_t> ifUnset = std::nullopt) {
    const std::string name = "SLURM_ARRAY_TASK_" + part;
    const auto text = environmentVariable(name.c_str());
    const auto number = text ? shardNumber(*text) : ifUnset;
    if (!number) {
        throw Error(fmt::format("this is a task of a Slurm array, but {} holds no number", name), shardRemedy);
    }
    return *number;
}

} // namespace

std::string Shard::name() const {
    return fmt::format("{}/{}", first, count);
}

std::optional<Shard> parseShard(std::string_view text) {
    const std::size_t slash = text.find('/');
    const auto index = shardNumber(text.substr(0, slash));
    const auto count = slash == std::string_view::npos ? std::nullopt : shardNumber(text.substr(slash + 1));
    if (!index || !count || *count < 1 || *count > maxShards || *index > *count) {
        return std::nullopt;
    }
    return shardOf(*index, *count);
}

std::optional<Shard> slurmShard() {
    if (!environmentVariable("SLURM_ARRAY_TASK_ID")) {
        return std::nullopt;
    }
    const std::uint64_t count = slurmVariable("COUNT");
    const std::uint64_t step = slurmVariable("STEP", 1);
    const std::uint64_t least = slurmVariable("MIN", 0);
    const std::uint64_t span = (count - 1) * step;
    // With gaps, two tasks could get the same share, and another share nobody.
    if (count < 1 || count > maxShards || step < 1 || slurmVariable("MAX", least + span) != least + span) {
        throw Error("the tasks of this Slurm array are not evenly spaced, so they cannot divide the jobs", shardRemedy);
    }
    return shardOf(slurmVariable("ID") / step, count);
}

} // namespace sandboxd::client
