#include "client/batch/batch_run.hpp"
#include "client/commands/calls.hpp"
#include "client/commands/command_table.hpp"
#include "client/commands/run_options.hpp"
#include "client/output/wording.hpp"
#include "common/evidence/parallel_checks.hpp"

#include <algorithm>
#include <fmt/format.h>

namespace sandboxd::client {
namespace {

/// Each takes a connection, and so a descriptor.
constexpr std::uint64_t maxParallelJobs = 512;

Shard chosenShard(const Arguments& arguments) {
    const auto text = arguments.value("shard");
    if (!text) {
        return slurmShard().value_or(Shard());
    }
    if (const auto shard = parseShard(*text)) {
        return *shard;
    }
    throw UsageError(fmt::format("--shard cannot be \"{}\"", *text),
                     fmt::format("write I/N, as in 2/8, with I at most N, and N from 1 to {}", maxShards));
}

Json sharedParameters(const Arguments& arguments) {
    Json shared{{"callerEnvironment", toJson(callerEnvironment())}, {"caller", {{"umask", callerUmask()}}}};
    if (const auto directory = callerDirectory()) {
        shared["cwd"] = toJson(*directory);
    }
    if (const auto runtime = chosenRuntime(arguments)) {
        shared["runtime"] = nameOf(*runtime);
    }
    return shared;
}

void printBatchSummary(const BatchSummary& summary, Shard shard) {
    std::string text =
        fmt::format("{}{}: {} ran in {}", shard.count > 1 ? fmt::format("Shard {}, ", summary.shard) : "",
                    counted(summary.jobs, "job"), summary.ran, humanSeconds((summary.durationMs + 500) / 1000));
    if (summary.skipped > 0) {
        text += fmt::format(", {} had run before", summary.skipped);
    }
    printLine(fmt::format("{}. {} exited with 0, and {} with another code.", text,
                          summary.ran + summary.skipped - summary.failed, summary.failed));
    printLine("Results: " + summary.results.native());
    if (summary.publicKey) {
        printLine("Signed by: " + *summary.publicKey);
    }
}

int runBatchCommand(const Arguments& arguments) {
    if (arguments.value("out").value_or("").empty()) {
        throw UsageError("nothing says where the results go", "give --out DIR");
    }
    const BatchOptions options{
        .file = arguments.required("FILE"),
        .out = arguments.required("out"),
        .shard = chosenShard(arguments),
        .parallel = arguments.number("jobs", 1, maxParallelJobs)
                        .value_or(std::min<std::uint64_t>(evidence::usableCores(), maxParallelJobs)),
        .defaults = {.policy = arguments.value("policy"), .timeoutSeconds = arguments.number("timeout", 1)},
        .shared = sharedParameters(arguments),
        .socket = arguments.value("socket"),
        .quiet = arguments.has("quiet")};
    const BatchSummary summary = runBatch(options);
    if (arguments.json()) {
        printJson(toJson(summary));
    } else {
        printBatchSummary(summary, options.shard);
    }
    if (summary.missing > 0) {
        throw Error(fmt::format("there is no result for {}", counted(summary.missing, "job")),
                    "repeat the command to run only the jobs that have no result");
    }
    return 0;
}

} // namespace

Command batchCommand() {
    Option policy = policyOption();
    policy.help = "The policy for jobs that do not name one";
    return {
        .name = "batch",
        .summary = "Run a file of jobs, each in a new sandbox",
        .details = "Each line of FILE is a JSON object with id and command, and optionally policy, stdin, cwd, mounts, "
                   "timeoutSeconds, environment and workdir. The whole file is validated before any job runs. DIR "
                   "receives results.jsonl, the signed records and the artifacts; check it with \"evidence verify "
                   "DIR\". After a crash, repeat the command to run the jobs that have no result yet. The exit code is "
                   "0 when every job has a result, even if some jobs failed. Shards on several machines can share DIR. "
                   "In a Slurm array, each task picks its shard automatically.",
        .options =
            {{.name = "out",
              .value = "DIR",
              .help = "Write the results to this directory (required)",
              .completes = Completes::Directory},
             {.name = "jobs",
              .letter = 'j',
              .value = "N",
              .help = "Run this many jobs at a time (default: one per core)"},
             {.name = "shard", .value = "I/N", .help = "Run only every Nth job, starting with job I; 0/N means N/N"},
             std::move(policy),
             {.name = "timeout", .value = "SECONDS", .help = "The time limit for jobs that do not set one"},
             runtimeOption(),
             {.name = "quiet", .letter = 'q', .help = "Print errors and the summary, but no notices or progress"}},
        .operands = {{.name = "FILE", .help = "The file of jobs, or - for stdin", .completes = Completes::File}},
        .handler = runBatchCommand};
}

} // namespace sandboxd::client
