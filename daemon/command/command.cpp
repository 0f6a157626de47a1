#include "daemon/command/command.hpp"

#include "common/sys/error.hpp"
#include "common/text/text.hpp"
#include "daemon/host_files/local_files.hpp"
#include "daemon/loop/log.hpp"
#include "daemon/loop/workers.hpp"
#include "daemon/plan/missing.hpp"

#include <algorithm>
#include <csignal>
#include <fmt/format.h>

namespace sandboxd {
namespace {

constexpr auto startLimit = std::chrono::seconds(60);
constexpr auto explanationLimit = std::chrono::seconds(2);
constexpr auto killLimit = std::chrono::seconds(10);

Task<> passOnEnd(AsyncEvent& ended, AsyncEvent& over) {
    co_await ended.wait();
    over.set();
}

/// Word by word, since quoting could change a secret's bytes.
std::vector<std::string> redactedCommand(const Recorder& recorder) {
    std::vector<std::string> words = recorder.record().workload.command;
    for (std::string& word : words) {
        word = recorder.redactor().redact(word);
    }
    return words;
}

} // namespace

Command::Command(const DaemonContext& context, std::shared_ptr<Recorder> recorder, LogSink log)
    : context_(context),
      recorder_(std::move(recorder)),
      log_(std::move(log)),
      decided_(context.loop),
      over_(context.loop),
      recorded_(context.loop) {}

Task<> Command::prepare(Task<> work) {
    try {
        if (!ending_.refusal && !ending_.cancellation) {
            co_await finishesBefore(over_.wait(), std::move(work));
        }
    } catch (const std::exception& error) {
        ending_.refusal = error.what();
    }
    if (ending_.cancellation) {
        ending_.refusal = ending_.cancellation;
    }
}

void Command::place(std::shared_ptr<Sandbox> sandbox, std::shared_ptr<const PlannedJob> planned) {
    sandbox_ = std::move(sandbox);
    sandboxPlan_ = sandbox_->planned();
    planned_ = std::move(planned);
}

Task<> Command::execute() {
    try {
        if (!ending_.refusal) {
            co_await start();
        }
    } catch (const std::exception& error) {
        ending_.refusal = error.what();
    }
    if (running_) {
        co_await awaitEnd();
    }
}

Task<> Command::start() {
    co_await recorder_->begin();
    if (ending_.cancellation || !sandbox_->isRunning()) {
        throw Error(ending_.cancellation.value_or("the sandbox has ended"));
    }
    if (sharesSandbox()) {
        countersBefore_ = sandbox_->jail()->counters();
    }
    console_.emplace(context_.loop, *planned_, sandbox_->jail()->terminals(), recorder_->redactor(), log_,
                     [this] { noteFullWorkspace(); });
    since_ = Clock::now();
    process_ = sandbox_->startProcess(plan().process, console_->takeWorkloadEnds());
    const bool answered = co_await process_->answered.waitFor(startLimit);
    judgeAnswer(answered);
    if (ending_.execError || ending_.startFailure) {
        co_return;
    }
    if (process_->listener) {
        sandbox_->serveDenials(std::move(process_->listener), recorder_);
    } else if (process_->answer && !plan().process.builtin) {
        if (plan().fate(Control::Syscalls).effective) {
            recorder_->tell("denied system calls are not counted here, since no seccomp listener is available");
        }
        if (plan().network.policy.transparent) {
            recorder_->tell("network.transparent reaches only ports 80, 443 and those that the policy names here, "
                            "since no seccomp listener is available");
        }
    }
    running_ = ran_ = true;
    decided_.set();
    recorder_->publish(
        {.type = EventType::Start,
         .message = fmt::format("under {}: {}", plan().policy.id, shellWords(redactedCommand(*recorder_)))});
}

void Command::judgeAnswer(bool answered) {
    if (process_->answer == jail::MessageType::NoProgram) {
        ending_.execError = process_->error;
    } else if (process_->answer == jail::MessageType::NoDirectory) {
        ending_.startFailure = Error(SystemError(process_->error, "start in", plan().process.directory.string()).what(),
                                     "`sandboxctl plan` shows what is mounted")
                                   .what();
    } else if (process_->answer == jail::MessageType::NotConfined) {
        ending_.startFailure = SystemError(process_->error, "start the command under its limits and its filter").what();
    } else if (!answered) {
        // It may have run all the same, and is then recorded as killed.
        cancel("the sandbox stopped answering");
    }
    // Only then may the record say that nothing was executed.
    if (ending_.startFailure && process_->answerIsCertain) {
        throw Error(*std::exchange(ending_.startFailure, std::nullopt));
    }
}

Task<> Command::awaitEnd() {
    TaskGroup watcher(context_.loop);
    watcher.spawn(passOnEnd(process_->ended, over_));
    if (plan().timeoutSeconds) {
        const bool inTime = co_await over_.waitFor(std::chrono::seconds(*plan().timeoutSeconds));
        ending_.timedOut = !inTime;
    } else {
        co_await over_.wait();
    }
    if (grace_ > Clock::duration::zero()) {
        if (!signalled_) {
            signal(SIGTERM);
        }
        co_await process_->ended.waitFor(grace_);
    }
    running_ = false;
    recorder_->record().result.durationMs =
        static_cast<std::uint64_t>(std::chrono::round<std::chrono::milliseconds>(Clock::now() - since_).count());
    co_await watcher.stop();
    noteExit();
    try {
        if (process_->status) {
            co_await sandbox_->checkLimits();
        }
    } catch (const Error& error) {
        ending_.failures.emplace_back(error.what());
    }
}

// The init reports every exit but those that its own end brings about.
void Command::noteExit() {
    if (process_->status || ending_.timedOut || ending_.cancellation) {
        return;
    }
    if (sandbox_->passedLimit()) {
        ending_.limit = sandbox_->endReason();
    } else if (sandbox_->endReason() || sharesSandbox()) {
        ending_.cancellation = sandbox_->endReason().value_or("the sandbox ended while this command ran");
    }
}

Task<> Command::killIfRunning() {
    if (!process_ || process_->ended.isSet()) {
        co_return;
    }
    sandbox_->jail()->init().signal(*process_, SIGKILL);
    const bool obeyed = co_await process_->ended.waitFor(killLimit);
    if (!obeyed) {
        sandbox_->end("a command in it could not be ended");
    }
}

Task<> Command::finishStreams() {
    std::vector<Fd> stillOpen = co_await console_->finish(recorder_->record());
    for (Fd& stream : stillOpen) {
        sandbox_->keepOutput(std::move(stream));
    }
    noteFullWorkspace();
    noteCutOutput();
}

Task<> Command::conclude(std::vector<std::string> failures) {
    std::ranges::move(failures, std::back_inserter(ending_.failures));
    ending_.waitStatus = process_ ? process_->status : std::nullopt;
    try {
        if (console_) {
            co_await finishStreams();
        }
        // The cgroup's figures are the whole sandbox's, so none of them is recorded as this command's.
        if (process_ && sharesSandbox()) {
            recorder_->noteLimitHits(plan().policy.resources, sandbox_->jail()->counters(), countersBefore_);
        }
    } catch (const std::exception& error) {
        ending_.failures.emplace_back(error.what());
    }
    sandbox_.reset();
    result_ = co_await recorder_->conclude(ending_);
    if (!ran_) {
        const std::vector<std::string>& opening = recorder_->openingNotices();
        result_.notices.insert(result_.notices.begin(), opening.begin(), opening.end());
    }
    if (console_) {
        result_.stdout_ = console_->takeCaptured(0);
        result_.stderr_ = console_->takeCaptured(1);
        if (job().workload && job().workload->expected && !ending_.refusal && ending_.failures.empty()) {
            judgeExpectation(*job().workload->expected, console_->unseen(), result_);
        }
    }
    if (result_.exitCode != 0 && result_.evidence.status == evidence::Status::Failed && !job().service) {
        co_await finishesWithin(explanationLimit, sayWhatWasMissing());
    }
    decided_.set();
    recorded_.set();
}

Task<> Command::sayWhatWasMissing() {
    auto explain = [sandbox = sandboxPlan_, planned = planned_, ended = result_.evidence.result, own = context_.own] {
        LocalFiles files;
        return explainMissing(sandbox->job, planned->plan, ended, own, files);
    };
    try {
        const std::vector<std::string> lines = co_await context_.workers.runAbandonable(explain);
        for (const std::string& line : lines) {
            // Only then is it sure to be the cause.
            (ending_.execError ? result_.errors : result_.notices).push_back(recorder_->redactor().redact(line));
        }
    } catch (const Error& error) {
        log::debug("run {}: no search for what was missing: {}", id(), error.what());
    }
}

Task<> Command::flushOutput() {
    if (ran_) {
        co_await console_->flush();
    }
}

void Command::abandonOutput() {
    if (ran_) {
        console_->abandon();
    }
}

// A program often deletes what it could not finish, so this is also looked at whenever it says something.
void Command::noteFullWorkspace() {
    if (!workspaceFilled_ && sandbox_->jail()->isScratchFull()) {
        workspaceFilled_ = true;
        recorder_->noteViolation({Control::Filesystem, "write",
                                  fmt::format("{} MB", plan().policy.filesystem.maxWorkspaceMb), "full", 1,
                                  "a higher filesystem.maxWorkspaceMb"});
    }
}

void Command::noteCutOutput() {
    const evidence::Result& result = record().result;
    const char* allowWith = plan().outputCap == plan().policy.resources.outputBytes
                                ? "a higher resources.outputBytes"
                                : "no key; ask for \"io\": \"descriptors\", since a result holds 16 MiB a stream";
    if (result.stdoutTruncated) {
        recorder_->noteViolation({Control::Output, "write", "stdout", "truncated", 1, allowWith});
    }
    if (result.stderrTruncated) {
        recorder_->noteViolation({Control::Output, "write", "stderr", "truncated", 1, allowWith});
    }
    for (const int pipe : console_->cutPipes()) {
        recorder_->noteViolation(
            {Control::Output, "write", fmt::format("/dev/fd/{}", pipe), "truncated", 1, allowWith});
        ending_.pipeWasCut = true;
    }
}

Task<bool> Command::started() {
    co_await decided_.wait();
    co_return ran_;
}

Task<std::uint64_t> Command::nextStop() {
    do {
        co_await process_->stopped.wait();
        process_->stopped.reset();
    } while (stoppedOnRequest_);
    co_return co_await console_->settledOutput();
}

void Command::signal(int number) {
    if (running_) {
        stoppedOnRequest_ = number == SIGSTOP || number == SIGTSTP || (stoppedOnRequest_ && number != SIGCONT);
        // Its group has no parent in its session, and the kernel drops a terminal's stop signal for such a one.
        sandbox_->jail()->init().signal(*process_, number == SIGTSTP ? SIGSTOP : number);
    }
}

void Command::resize(TerminalSize size) {
    if (running_) {
        console_->resize(size);
    }
}

void Command::redraw() {
    if (running_ && plan().process.stoppable) {
        process_->stopped.reset();
        signal(SIGCONT);
    }
    if (running_) {
        console_->redraw();
    }
}

void Command::cancel(std::string reason, Clock::duration grace) {
    if (!over_.isSet() && !ending_.timedOut && !ending_.refusal && !ending_.execError && !ending_.startFailure) {
        ending_.cancellation = std::move(reason);
        grace_ = grace;
        over_.set();
    }
}

void Command::cancelSignalled(std::string reason, Clock::duration grace) {
    signalled_ = true;
    cancel(std::move(reason), grace);
}

RunInfo Command::info() const {
    const evidence::Record& known = record();
    const cgroup::Counters counters = running_ && !sharesSandbox() ? sandbox_->jail()->counters() : cgroup::Counters();
    RunInfo info;
    static_cast<Usage&>(info) = {counters.memoryBytes, counters.tasks, counters.cpuUsageUsec};
    info.runId = known.runId;
    info.state = !ran_ ? "starting" : running_ ? "running" : "ending";
    info.policy = known.policy.id;
    info.command = redactedCommand(*recorder_);
    info.ports = known.network.publishedPorts;
    info.uptimeSeconds =
        static_cast<std::uint64_t>(std::chrono::floor<std::chrono::seconds>(Clock::now() - since_).count());
    info.missingControls = known.policy.unsupportedControls;
    info.sandbox = known.sandbox;
    info.detached = planned_ && job().request.detach;
    return info;
}

} // namespace sandboxd
