#include "daemon/report/outcome.hpp"

#include "daemon/egress/allow_advice.hpp"
#include "daemon/plan/missing.hpp"
#include "daemon/report/recorder.hpp"

#include <algorithm>
#include <csignal>
#include <cstring>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/wait.h>
#include <system_error>

namespace sandboxd {
namespace {

using evidence::Status;
using evidence::Verdict;

constexpr int exitOutputCut = 123;
constexpr int exitTimeout = 124;
constexpr int exitNotExecutable = 126;
constexpr int exitNotFound = 127;
constexpr int exitSignalBase = 128;
constexpr std::size_t maxDenialsTold = 8;

void recordExit(const Ending& ending, evidence::Record& record) {
    evidence::Result& result = record.result;
    if (ending.startFailure) {
        result.exitCode = exitRefused;
        result.reason = *ending.startFailure;
    } else if (ending.execError) {
        const bool missing = ending.execError == ENOENT;
        result.exitCode = missing ? exitNotFound : exitNotExecutable;
        result.reason = fmt::format("{}: {}", record.workload.command.front(),
                                    missing ? "not found in the sandbox; `sandboxctl plan` shows what is mounted"
                                            : std::generic_category().message(*ending.execError));
    } else if (const int status = ending.waitStatus.value_or(SIGKILL); WIFSIGNALED(status)) {
        const char* name = ::sigabbrev_np(WTERMSIG(status));
        result.signal = WTERMSIG(status);
        result.exitCode = exitSignalBase + WTERMSIG(status);
        result.reason = name != nullptr ? fmt::format("killed by SIG{}", name)
                                        : fmt::format("killed by signal {}", WTERMSIG(status));
    } else {
        result.exitCode = WEXITSTATUS(status);
        result.reason = fmt::format("exited with code {}", WEXITSTATUS(status));
    }
}

Verdict verdictOf(const evidence::Record& record) {
    if (record.status == Status::Timeout) {
        return Verdict::Timeout;
    }
    if (!record.policy.unsupportedControls.empty()) {
        return Verdict::ControlsMissing;
    }
    return record.status == Status::Failed ? Verdict::Failed : Verdict::Contained;
}

bool isDenial(const evidence::Violation& violation) {
    return violation.control == Control::Syscalls || violation.control == Control::Network;
}

/// Few clients show the body of a 403, and none can show why a handshake with the daemon failed.
void tellReasonOfRefusal(const evidence::Violation& violation, RunResult& result) {
    const evidence::Record& record = result.evidence;
    const auto event = std::ranges::find_if(record.networkEvents, [&](const evidence::NetworkEvent& other) {
        return !other.allowed && refusedTarget(other) == violation.target;
    });
    if (record.network.readHosts && event != record.networkEvents.end() && (event->path || !violation.allowWith)) {
        result.errors.push_back(event->reason);
    }
}

/// A limit that was hit is always told. So is each denial of a run that failed.
void tellViolations(bool failed, SyscallPolicy syscalls, RunResult& result) {
    std::size_t denials = 0;
    for (const evidence::Violation& violation : result.evidence.violations) {
        if (!isDenial(violation) || (failed && ++denials <= maxDenialsTold)) {
            result.errors.push_back(describeViolation(violation, flagThatAllows(violation, syscalls)));
            tellReasonOfRefusal(violation, result);
        }
    }
    if (denials > maxDenialsTold) {
        result.errors.push_back(
            fmt::format("and {} more; see: sandboxctl evidence show {}", denials - maxDenialsTold, result.runId));
    }
}

/// Programs probe and carry on, so a run that succeeded gets one line, which is no error.
void sumUpDenials(SyscallPolicy syscalls, RunResult& result) {
    std::vector<std::string> targets;
    std::vector<std::string> flags;
    std::size_t denials = 0;
    for (const evidence::Violation& violation : result.evidence.violations) {
        if (!isDenial(violation) || ++denials > maxDenialsTold) {
            continue;
        }
        targets.push_back(describeDenied(violation));
        if (const auto flag = flagThatAllows(violation, syscalls); flag && std::ranges::count(flags, *flag) == 0) {
            flags.push_back(*flag);
        }
    }
    if (denials > maxDenialsTold) {
        targets.push_back(
            fmt::format("and {} more (see: sandboxctl evidence show {})", denials - maxDenialsTold, result.runId));
    }
    if (!targets.empty()) {
        result.notices.push_back(fmt::format("the command succeeded, but was refused {}{}{}", fmt::join(targets, ", "),
                                             flags.empty() ? "" : "; allow that with: ", fmt::join(flags, " ")));
    }
}

/// Clients drop the body of a refused CONNECT, so most users would never see the lines that are in it.
void tellHowToAllowEgress(RunResult& result) {
    const evidence::Record& record = result.evidence;
    const auto first = std::ranges::find_if(record.violations, [](const evidence::Violation& violation) {
        return violation.control == Control::Network && violation.allowWith;
    });
    if (first != record.violations.end()) {
        result.errors.push_back(fmt::format("these lines allow {}. {}", first->target,
                                            net::allowAdvice(record.policy.id, first->allowWith.value_or(""))));
    }
}

/// What the caller is answered with, before what the daemon itself could not do is counted.
int commandExitCode(const Ending& ending, const evidence::Result& recorded) {
    return ending.timedOut ? exitTimeout : recorded.exitCode.value_or(exitRefused);
}

int answeredExitCode(const Ending& ending, const evidence::Result& recorded) {
    if (const int code = commandExitCode(ending, recorded); code != 0) {
        return code;
    }
    if (!ending.failures.empty()) {
        return exitRefused;
    }
    return recorded.stdoutTruncated || recorded.stderrTruncated || ending.pipeWasCut ? exitOutputCut : 0;
}

void recordStatus(const Ending& ending, evidence::Record& record) {
    if (ending.refusal) {
        record.status = ending.cancellation ? Status::Cancelled : Status::Blocked;
        record.verdict = Verdict::NotExecuted;
        record.result.reason = *ending.refusal;
        record.policy.effectiveControls.clear();
        record.limits.effective.clear();
        return;
    }
    if (!ending.stop) {
        recordExit(ending, record);
    }
    if (ending.stop) {
        record.status = Status::Completed;
        record.result.reason = *ending.stop;
    } else if (ending.limit) {
        record.status = Status::Failed;
        record.result.reason = *ending.limit;
    } else if (ending.timedOut) {
        record.status = Status::Timeout;
        record.result.reason = fmt::format("timed out after {} s (resources.timeoutSeconds, or --timeout)",
                                           record.limits.requested.timeoutSeconds.value_or(0));
    } else if (ending.cancellation) {
        record.status = Status::Cancelled;
        record.result.reason = *ending.cancellation;
    } else {
        record.status = record.result.exitCode == 0 ? Status::Completed : Status::Failed;
    }
    record.verdict = verdictOf(record);
}

} // namespace

void recordEnding(const Ending& ending, evidence::Record& record) {
    record.notices.insert(record.notices.end(), ending.failures.begin(), ending.failures.end());
    recordStatus(ending, record);
    if (record.receipt) {
        record.receipt->exitCode = answeredExitCode(ending, record.result);
    }
}

void explainEnding(const Ending& ending, const DenialRules& filter, RunResult& result) {
    const evidence::Result& recorded = result.evidence.result;
    const bool failed = commandExitCode(ending, recorded) != 0;
    result.exitCode = answeredExitCode(ending, recorded);
    if (ending.refusal || ending.startFailure || ending.execError || ending.limit || ending.timedOut ||
        ending.cancellation) {
        result.errors.push_back(recorded.reason);
    }
    tellViolations(failed, filter.syscalls, result);
    if (failed) {
        tellHowToAllowEgress(result);
    } else if (!filter.learning) {
        sumUpDenials(filter.syscalls, result);
    }
    result.errors.insert(result.errors.end(), ending.failures.begin(), ending.failures.end());
}

void judgeExpectation(const Expectation& expected, const std::set<std::string>& unseen, RunResult& result) {
    const evidence::Record& record = result.evidence;
    const std::size_t told = result.errors.size();
    if ((expected.outcome == Outcome::Success && record.status != Status::Completed) ||
        (expected.outcome == Outcome::Timeout && record.status != Status::Timeout)) {
        result.errors.push_back(
            fmt::format("expected the outcome \"{}\", but got: {}", nameOf(expected.outcome), record.result.reason));
    }
    for (const std::string& text : unseen) {
        result.errors.push_back(fmt::format("expected the output to contain \"{}\", but it did not", text));
    }
    result.exitCode = result.errors.size() == told ? 0 : 1;
}

} // namespace sandboxd
