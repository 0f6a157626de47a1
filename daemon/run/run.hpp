#pragma once

#include "daemon/command/command_registry.hpp"

// The two ways in which a sandbox and a command are put together.
namespace sandboxd {

struct RunOptions {
    /// For the record of a run whose policy cannot be read.
    std::string askedPolicy;
    /// Given, with `log`, for one life of a service.
    std::optional<std::string> service;
    LogSink log;
    /// Whether the next run is likely to be the same.
    bool repeats = false;
    /// False for the probes of `check`, which are no runs of the user's.
    bool ledgered = true;
    std::optional<evidence::Receipt> receipt;
};

/// A new sandbox with one command, which stops when that ends. The two share one record.
std::shared_ptr<Command> beginRun(const DaemonContext& context, CommandRegistry& commands, JobSource source,
                                  RunOptions options);

struct ExecOptions {
    /// Gives the running sandbox, or throws the refusal. It may take long, and be cancelled. It may tell the command's
    /// caller of a start.
    std::function<Task<std::shared_ptr<Sandbox>>(Recorder& command)> sandbox;
    /// The sandbox's name, if it has one.
    std::optional<std::string> name;
    /// For the record of a command whose sandbox cannot be had.
    std::string policy;
    /// The run or service that it enters.
    std::optional<std::string> parentRunId;
    /// One of the init's file operations, which is run in place of the request's command.
    std::vector<std::string> fileOperation;
};

/// One more command in a sandbox, started by the same init, and so under the same filter, limits and identity.
std::shared_ptr<Command> beginExec(const DaemonContext& context, CommandRegistry& commands, CommandRequest request,
                                   ExecOptions options);

/// For a sandbox that runs already.
ExecOptions execInto(std::shared_ptr<Sandbox> sandbox);

} // namespace sandboxd
