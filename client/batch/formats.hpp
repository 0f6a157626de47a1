#pragma once

#include "common/json/codec_fwd.hpp"
#include "common/policy/control.hpp"

#include <boost/describe/class.hpp>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

// The lines of a batch's files. Member names are JSON keys, and a promise to users.
namespace sandboxd::client {

struct JobMount {
    MountMode mode = MountMode::ReadOnly;
    std::string host;
    std::optional<std::string> inside;
};
BOOST_DESCRIBE_STRUCT(JobMount, (), (mode, host, inside))

/// But for `id`, each is a parameter of `run`. A job's JSON is hashed, so a new member must be optional.
struct BatchJob {
    std::string id;
    std::vector<std::string> command;
    std::optional<std::string> policy;
    std::optional<std::string> stdin_;
    std::optional<std::string> cwd;
    std::optional<std::vector<JobMount>> mounts;
    std::optional<std::uint64_t> timeoutSeconds;
    std::optional<std::vector<std::string>> environment;
    std::optional<std::string> workdir;
};
BOOST_DESCRIBE_STRUCT(BatchJob, (), (id, command, policy, stdin_, cwd, mounts, timeoutSeconds, environment, workdir))

/// For the jobs that do not say.
struct JobDefaults {
    std::optional<std::string> policy;
    std::optional<std::uint64_t> timeoutSeconds;
};

/// Leaves room, in a request, for what the caller adds.
inline constexpr std::size_t maxJobBytes = 7 << 20;

/// Throws Error, saying what is wrong with the line.
BatchJob readJob(std::string_view line, const JobDefaults& defaults = {});
/// In the canonical form.
std::string jobLine(const BatchJob& job);

struct JobResult {
    std::string id;
    int exitCode = 0;
    std::string stdout_;
    std::string stderr_;
    std::string runId;
    /// Their directory, below the batch's.
    std::optional<std::string> artifacts;
    std::optional<std::vector<std::string>> errors;
};
BOOST_DESCRIBE_STRUCT(JobResult, (), (id, exitCode, stdout_, stderr_, runId, artifacts, errors))

/// Two streams of 16 MiB, in which each byte may take six.
inline constexpr std::size_t maxResultBytes = 256 << 20;

/// Throws Error, saying what is wrong with the line.
JobResult readResult(std::string_view line);

/// The labels that a batch has signed into each record's `receipt`.
namespace job_label {
/// Of the output directory, so that the records of another run of the same jobs do not fit.
inline constexpr const char* batch = "batch";
inline constexpr const char* id = "job";
inline constexpr const char* sha256 = "jobSha256";
/// How many jobs the batch had, and their digest: so none can be taken off the list unnoticed.
inline constexpr const char* count = "jobs";
inline constexpr const char* listSha256 = "jobsSha256";
} // namespace job_label

/// One component of a path, which differs for each id.
std::string directoryNameOf(std::string_view id);

/// `job "ID"`, cut short, for a message.
std::string jobInWords(std::string_view id);

} // namespace sandboxd::client
