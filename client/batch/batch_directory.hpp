#pragma once

#include "client/batch/shard.hpp"
#include "client/batch/shared_lines.hpp"
#include "client/batch/stored_jobs.hpp"

namespace sandboxd::client {

struct FinishedJob {
    std::string id;
    int exitCode = 0;
    // Without their line feeds.
    std::string resultLine;
    std::string recordLine;
    /// If it has artifacts: their folder's name in the staging directory.
    std::optional<std::string> staged;
};

/// One shard's use of an output directory, which shards on other machines may share.
///
/// A job is done when results.jsonl has its line. That is written last, once its artifacts and its record are on the
/// disk. Locks keep two processes from having the same job in their shares, so no job gets two results.
class BatchDirectory {
public:
    /// Creates the batch or joins it. Throws Error if it has other jobs, or if another process has some of this share.
    BatchDirectory(BatchPaths paths, const JobList& jobs, Shard shard);
    BatchDirectory(const BatchDirectory&) = delete;
    BatchDirectory& operator=(const BatchDirectory&) = delete;
    ~BatchDirectory();

    [[nodiscard]] const std::string& batchId() const { return batchId_; }
    /// Where artifacts wait until their job has ended. It is absolute, and new for each process, since a daemon may
    /// still be writing for one that died.
    [[nodiscard]] HostPath staging() const;
    /// From any thread.
    void discardStaged(const std::string& name) const;

    /// Throws Error, naming the line, for one that is no result.
    void forEachResult(const std::function<void(const JobResult&)>& visit);
    void commit(const std::vector<FinishedJob>& finished);

private:
    void claimShare(Shard shard);
    void join(const JobList& jobs);
    void beginStaging(Shard shard);
    /// Says whether the directory of all artifacts has changed.
    bool placeArtifacts(const FinishedJob& job);

    BatchPaths paths_;
    // A job may be able to write here, so what is renamed or removed is reached through these, and by no link.
    Fd directory_;
    Fd artifacts_;
    Fd staging_;
    Fd lock_;
    std::string stagingName_;
    std::string batchId_;
    std::optional<SharedLines> records_;
    std::optional<SharedLines> results_;
};

} // namespace sandboxd::client
