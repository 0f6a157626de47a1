#pragma once

#include "client/batch/batch_directory.hpp"
#include "client/connection/connection.hpp"

#include <variant>

namespace sandboxd::client {

/// A run that says nothing about its job: it was killed, or the host refused what it had accepted before.
struct NoResult {
    std::string message;
};

/// Runs one job at a time, on a connection of its own.
class JobSlot {
public:
    /// `daemon` is connected. `name` differs for each slot.
    JobSlot(Connection daemon, std::string name, const Json& shared, const JobList& jobs,
            const BatchDirectory& directory);

    /// Throws Error if the batch cannot go on.
    std::variant<FinishedJob, NoResult> run(std::uint64_t number, bool hasOutput);
    /// From any thread: ends the run, and makes `run` throw.
    void hangUp() const;

private:
    [[nodiscard]] std::string stagedName() const;

    Connection daemon_;
    std::string name_;
    const Json& shared_;
    const JobList& jobs_;
    const BatchDirectory& directory_;
    HostPath staging_;
    Json labels_;
    /// Jobs with no artifacts use the same empty folder again, so that they cost the file system nothing.
    std::uint64_t foldersUsed_ = 0;
};

} // namespace sandboxd::client
