#pragma once

#include "common/evidence/record.hpp"
#include "daemon/plan/job.hpp"

#include <set>

// From what happened to a run, to its status, its verdict, its exit code and what its caller is told.
namespace sandboxd {

/// A refused run is a result too, with exit code 125.
struct RunResult {
    std::string runId;
    /// What `sandboxctl run` exits with.
    int exitCode = 0;
    /// Why it was refused, which limits it hit, what was denied, what differed from `expected`. A line each.
    std::vector<std::string> errors;
    /// What else the user should know and `run.started` did not say, such as pending changes.
    std::vector<std::string> notices;
    std::optional<std::string> stdout_;
    std::optional<std::string> stderr_;
    evidence::Record evidence;
    /// The command still runs, and `evidence` is its record so far.
    std::optional<bool> detached;
};
BOOST_DESCRIBE_STRUCT(RunResult, (), (runId, exitCode, errors, notices, stdout_, stderr_, evidence, detached))

struct Ending {
    /// Why nothing was started.
    std::optional<std::string> refusal;
    /// The errno of a command that could not be executed.
    std::optional<int> execError;
    /// Why the init says that it started nothing, when code had run already that may be speaking for it.
    std::optional<std::string> startFailure;
    /// As from wait(2). None if the workload went down with its sandbox.
    std::optional<int> waitStatus;
    bool timedOut = false;
    /// One of its further pipes passed the limit on output.
    bool pipeWasCut = false;
    /// Who or what ended it.
    std::optional<std::string> cancellation;
    /// The watched limit for which the daemon ended the sandbox.
    std::optional<std::string> limit;
    /// How a sandbox that has no command of its own was stopped.
    std::optional<std::string> stop;
    /// What the daemon owed after the end, and could not do.
    std::vector<std::string> failures;
};

/// What the advice on a denial depends on.
struct DenialRules {
    SyscallPolicy syscalls;
    /// Under `policy learn`, what is recorded as denied went through.
    bool learning = false;
};

inline constexpr int exitRefused = 125;

void recordEnding(const Ending& ending, evidence::Record& record);

/// Sets the exit code and the errors of a result that has its evidence.
void explainEnding(const Ending& ending, const DenialRules& filter, RunResult& result);

/// Replaces the exit code by whether the manifest's expectation was met.
void judgeExpectation(const Expectation& expected, const std::set<std::string>& unseen, RunResult& result);

} // namespace sandboxd
