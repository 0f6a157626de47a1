#include "daemon/sandbox/life.hpp"

#include "common/evidence/sha256.hpp"
#include "common/sys/error.hpp"
#include "common/text/text.hpp"
#include "daemon/evidence/ledger.hpp"
#include "daemon/loop/log.hpp"
#include "daemon/loop/workers.hpp"
#include "daemon/plan/describe.hpp"

#include <csignal>

namespace sandboxd {
namespace {

constexpr auto startLimit = std::chrono::seconds(60);

evidence::WorkloadInfo workloadOf(const Job& job) {
    evidence::WorkloadInfo info{.id = "command",
                                .path = job.request.workload.value_or(job.request.cwd.value_or("")),
                                .command = job.request.command};
    if (job.service) {
        info.id = job.service->id;
    } else if (job.workload) {
        info.id = job.workload->id;
        info.risk = job.workload->risk;
        info.expected = job.workload->expected ? nameOf(job.workload->expected->outcome) : "";
    }
    return info;
}

} // namespace

Life::Life(const DaemonContext& context, LogSink log)
    : context_(context),
      recorder_(context.events),
      log_(std::move(log)),
      decided_(context.loop),
      over_(context.loop),
      recorded_(context.loop),
      watcher_(context.loop) {}

Task<> Life::live(std::optional<std::string> refusal) {
    ending_.refusal = std::move(refusal);
    try {
        if (!ending_.refusal) {
            co_await prepare();
            co_await start();
        }
    } catch (const std::exception& error) {
        ending_.refusal = error.what();
    }
    if (running_) {
        co_await awaitEnd();
    }
    try {
        co_await windUp();
    } catch (const std::exception& error) {
        ending_.failures.emplace_back(error.what());
    }
    co_await conclude();
    decided_.set();
    recorded_.set();
    // The caller's answer goes out first.
    co_await yieldToLoop();
    afterwards();
}

void Life::adoptPlan(const HostAbilities& abilities) {
    evidence::Record& record = recorder_.record();
    const Finding& runtime = abilities.runtime(job_.request.runtime);
    recorder_.blank(plan_.secrets);
    record.runtime = {job_.request.runtime, runtime.mechanism.value_or(""), runtime.works};
    record.workload = workloadOf(job_);
    record.integrity.policySha256 = sha256Hex(policyToJsonText(plan_.policy));
    record.integrity.workloadSha256 = sha256Hex(recorder_.redactor().redact(shellWords(job_.request.command)));
    record.unsupported.clear();
    record.limits.effective.clear();
    recordPlan(job_, plan_, record);
    if (plan_.refusal) {
        throw Error(*plan_.refusal);
    }
}

Task<> Life::start() {
    evidence::Record begun = record();
    recorder_.redactor().redact(begun);
    auto begin = [&] { context_.ledger.begin(begun); };
    if (ledgered_) {
        co_await context_.ledgerThread.run(begin);
    }
    if (ending_.cancellation) {
        throw Error(*ending_.cancellation);
    }

    console_.emplace(context_.loop, job_, jail_->terminals(), recorder_.redactor(), log_,
                     [this] { noteFullWorkspace(); });
    since_ = Clock::now();
    process_ = jail_->init().start(plan_.process, console_->takeWorkloadEnds());
    const bool answered = co_await process_->answered.waitFor(startLimit);
    if (process_->answer == jail::MessageType::NoProgram) {
        ending_.execError = process_->error;
        co_return;
    }
    if (process_->answer == jail::MessageType::NoDirectory) {
        throw Error(SystemError(process_->error, "start in", plan_.process.directory.string()).what(),
                    "`sandboxctl plan` shows what is mounted");
    }
    if (process_->answer == jail::MessageType::NotConfined) {
        throw SystemError(process_->error, "start the command under its limits and its filter");
    }
    // With no answer it may have run all the same, and is then recorded as killed.
    if (!answered) {
        cancel("the sandbox stopped answering");
    }
    if (process_->listener) {
        serveDenials(std::move(process_->listener));
    } else if (process_->answer && plan_.fate(Control::Syscalls).effective) {
        tell("denied system calls are not counted here, since no seccomp listener could be had");
    }
    running_ = ran_ = true;
    decided_.set();
    recorder_.publish({.type = EventType::Start,
                       .message = fmt::format("under {}: {}", job_.policy().id, shellWords(begun.workload.command))});
}

Task<> Life::watchProcess() {
    co_await process_->ended.wait();
    over_.set();
}

Task<> Life::awaitEnd() {
    watcher_.spawn(watchProcess());
    if (plan_.timeoutSeconds) {
        const bool inTime = co_await over_.waitFor(std::chrono::seconds(*plan_.timeoutSeconds));
        ending_.timedOut = !inTime;
    } else {
        co_await over_.wait();
    }
    if (grace_ > Clock::duration::zero()) {
        signal(SIGTERM);
        co_await process_->ended.waitFor(grace_);
    }
    running_ = false;
    recorder_.record().result.durationMs =
        static_cast<std::uint64_t>(std::chrono::round<std::chrono::milliseconds>(Clock::now() - since_).count());
    co_await watcher_.stop();
}

Task<> Life::windUp() {
    co_await endProcesses();
    ending_.waitStatus = process_ ? process_->status : std::nullopt;
    if (console_) {
        co_await console_->finish(recorder_.record().result);
        noteFullWorkspace();
        noteCutOutput();
    }
    co_await collect();
}

Task<> Life::conclude() {
    result_.runId = id();
    evidence::Record& record = result_.evidence = recorder_.record();
    recordEnding(ending_, record);
    recorder_.redactor().redact(record);
    try {
        auto append = [&] { context_.ledger.append(record); };
        if (ledgered_) {
            co_await context_.ledgerThread.run(append);
        }
    } catch (const std::exception& error) {
        log::warn("run {} is in no ledger: {}", id(), error.what());
        record.integrity.signatureUnavailable = error.what();
        ending_.failures.push_back(fmt::format("the run's record could not be stored: {}", error.what()));
    }
    explainEnding(ending_, result_);
    if (!ran_) {
        result_.notices = plan_.notices;
    }
    if (console_) {
        result_.stdout_ = console_->takeCaptured(0);
        result_.stderr_ = console_->takeCaptured(1);
        if (job_.workload && job_.workload->expected && !ending_.refusal && ending_.failures.empty()) {
            judgeExpectation(*job_.workload->expected, console_->unseen(), result_);
        }
    }
    log::debug("run {} under {}: {}", id(), record.policy.id, record.result.reason);
    recorder_.publish({.type = EventType::Exit,
                       .message = record.result.reason,
                       .status = record.status,
                       .exitCode = record.result.exitCode});
}

Task<> Life::flushOutput() {
    if (console_ && ran_) {
        co_await console_->flush();
    }
}

void Life::tell(const std::string& notice) {
    recorder_.record().notices.push_back(notice);
    result_.notices.push_back(notice);
}

// A program often deletes what it could not finish, so this is also looked at whenever it says something.
void Life::noteFullWorkspace() {
    if (!workspaceFilled_ && jail_ && jail_->isScratchFull()) {
        workspaceFilled_ = true;
        recorder_.noteViolation({Control::Filesystem, "write",
                                 fmt::format("{} MB", job_.policy().filesystem.maxWorkspaceMb), "full", 1,
                                 "a higher filesystem.maxWorkspaceMb"});
    }
}

void Life::noteCutOutput() {
    const evidence::Result& result = record().result;
    const char* allowWith = console_->cap() == job_.policy().resources.outputBytes
                                ? "a higher resources.outputBytes"
                                : "no key; ask for \"io\": \"descriptors\", since a result holds 16 MiB a stream";
    if (result.stdoutTruncated) {
        recorder_.noteViolation({Control::Output, "write", "stdout", "truncated", 1, allowWith});
    }
    if (result.stderrTruncated) {
        recorder_.noteViolation({Control::Output, "write", "stderr", "truncated", 1, allowWith});
    }
}

void Life::noteLimitHits(const cgroup::Counters& now, const cgroup::Counters& before) {
    const ResourcePolicy& limits = job_.policy().resources;
    if (now.oomKills.value_or(0) > before.oomKills.value_or(0)) {
        recorder_.noteViolation({Control::Memory, "allocate", fmt::format("{} MB", limits.memoryMb), "killed",
                                 now.oomKills.value_or(0) - before.oomKills.value_or(0),
                                 "a higher resources.memoryMb"});
    }
    if (now.taskLimitHits.value_or(0) > before.taskLimitHits.value_or(0)) {
        recorder_.noteViolation({Control::Processes, "fork", fmt::format("{} tasks", limits.processes), "denied",
                                 now.taskLimitHits.value_or(0) - before.taskLimitHits.value_or(0),
                                 "a higher resources.processes"});
    }
}

Task<bool> Life::started() {
    co_await decided_.wait();
    co_return ran_;
}

void Life::signal(int number) {
    if (running_) {
        // Its group has no parent in its session, and the kernel drops a terminal's stop signal for such a one.
        jail_->init().signal(*process_, number == SIGTSTP ? SIGSTOP : number);
    }
}

void Life::resize(TerminalSize size) const {
    if (running_) {
        console_->resize(size);
    }
}

void Life::cancel(std::string reason, Clock::duration grace) {
    if (!over_.isSet() && !ending_.timedOut && !ending_.refusal && !ending_.execError) {
        ending_.cancellation = std::move(reason);
        grace_ = grace;
        over_.set();
    }
}

RunInfo Life::info() const {
    const evidence::Record& known = record();
    const cgroup::Counters counters = running_ && !known.parentRunId ? jail_->counters() : cgroup::Counters();
    RunInfo info;
    static_cast<Usage&>(info) = {counters.memoryBytes, counters.tasks, counters.cpuUsageUsec};
    info.runId = known.runId;
    info.state = !ran_ ? "starting" : running_ ? "running" : "ending";
    info.policy = known.policy.id;
    for (const std::string& word : known.workload.command) {
        info.command.push_back(recorder_.redactor().redact(word));
    }
    info.ports = known.network.publishedPorts;
    info.uptimeSeconds =
        static_cast<std::uint64_t>(std::chrono::floor<std::chrono::seconds>(Clock::now() - since_).count());
    info.missingControls = known.policy.unsupportedControls;
    return info;
}

} // namespace sandboxd
