#pragma once

#include "client/batch/job_list.hpp"
#include "common/sys/path.hpp"

namespace sandboxd::client {

/// What a batch keeps in its output directory.
struct BatchPaths {
    explicit BatchPaths(const HostPath& out)
        : directory(out),
          jobs(out / "batch.jsonl"),
          lock(out / "batch.lock"),
          results(out / "results.jsonl"),
          records(out / "records.jsonl"),
          artifacts(out / "artifacts") {}

    HostPath directory;
    HostPath jobs;
    HostPath lock;
    HostPath results;
    HostPath records;
    HostPath artifacts;
};

/// A job's artifacts, below the output directory.
std::string artifactsPathOf(std::string_view id);

/// Reads batch.jsonl: a line with the format and the batch's id, and then the jobs.
class StoredJobs {
public:
    /// Throws Error for another file, and for a later format.
    explicit StoredJobs(const HostPath& file);

    [[nodiscard]] const std::string& batchId() const { return batchId_; }
    /// At the first job.
    [[nodiscard]] evidence::EntryReader& reader() { return reader_; }

private:
    Fd file_;
    evidence::EntryReader reader_;
    std::string batchId_;
};

struct KnownJobs {
    /// Empty where there is no batch yet.
    std::string batchId;
    std::uint64_t count = 0;
};

/// Throws Error, naming the line, unless `jobs` begins with all that the directory has.
KnownJobs compareWithStored(const BatchPaths& paths, const JobList& jobs);

/// Replaces batch.jsonl, whole or not at all. The caller keeps others from doing the same.
void storeJobs(const BatchPaths& paths, const std::string& batchId, const JobList& jobs);

} // namespace sandboxd::client
