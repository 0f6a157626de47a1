#pragma once

#include "daemon/run/run.hpp"

namespace sandboxd {

/// A sandbox whose files are wanted, and the caller who wants them.
struct FileAccess {
    const DaemonContext& context;
    /// Begins one of the init's file operations there. The request's command is only for the record.
    std::function<std::shared_ptr<Command>(CommandRequest request, std::vector<std::string> operation)> begin;
    /// Ends when the caller has given up.
    std::function<Task<>()> abandoned;
};

/// The daemon's side of a file operation, which runs on a worker. It gets the operation's stdin and stdout, and the
/// sandbox's plan.
using FileCarrier = std::function<void(Fd input, Fd output, const PlannedJob& sandbox)>;

struct FileOutcome {
    std::string runId;
    /// What the operation could not do, a line each.
    std::vector<std::string> errors;
    std::vector<std::string> notices;
};

/// Runs a file operation as a command with a record of its own, which calls it `title`.
/// Throws Error if it is refused or cut short, or if `carry` throws.
Task<FileOutcome> runFileCommand(const FileAccess& access, std::vector<std::string> title,
                                 std::vector<std::string> operation, FileCarrier carry);

/// Throws unless all was done.
void requireWhole(const FileOutcome& outcome);

} // namespace sandboxd
