#pragma once

#include "client/batch/formats.hpp"
#include "client/batch/shard.hpp"
#include "common/json/json.hpp"
#include "common/sys/path.hpp"

namespace sandboxd::client {

struct BatchOptions {
    /// "-" is stdin.
    std::string file;
    HostPath out;
    Shard shard;
    std::size_t parallel = 1;
    JobDefaults defaults;
    /// The parameters of `run` that all jobs share.
    Json shared;
    std::optional<std::string> socket;
    /// No notices and no progress.
    bool quiet = false;
};

/// Of one shard's jobs. Member names are JSON keys, and a promise to users.
struct BatchSummary {
    std::uint64_t jobs = 0;
    /// Those that had a result from an earlier run.
    std::uint64_t skipped = 0;
    /// Those that got one now.
    std::uint64_t ran = 0;
    /// Those that still have none.
    std::uint64_t missing = 0;
    /// The results, old and new, whose exit code is not 0.
    std::uint64_t failed = 0;
    std::uint64_t durationMs = 0;
    std::string shard;
    HostPath results;
    /// The key that signed the new records.
    std::optional<std::string> publicKey;
};
BOOST_DESCRIBE_STRUCT(BatchSummary, (), (jobs, skipped, ran, missing, failed, durationMs, shard, results, publicKey))

/// Checks the file, and runs the shard's jobs that have no result. Throws Error for a fault that it finds before the
/// first job; a later one is said, and leaves jobs `missing`.
BatchSummary runBatch(const BatchOptions& options);

} // namespace sandboxd::client
