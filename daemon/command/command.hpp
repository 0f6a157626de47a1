#pragma once

#include "daemon/command/console.hpp"
#include "daemon/report/run_info.hpp"

namespace sandboxd {

/// One process group in a sandbox, with its streams, its timeout, its record and its one final status.
///
/// Whoever composes it takes it through `prepare`, `execute` and `conclude`, none of which throws. Whoever asked for it
/// only watches, and may leave at any time.
class Command {
public:
    /// `log` takes its output, in place of a caller.
    Command(const DaemonContext& context, std::shared_ptr<Recorder> recorder, LogSink log = {});

    [[nodiscard]] const std::string& id() const { return record().runId; }
    [[nodiscard]] const evidence::Record& record() const { return recorder_->record(); }
    [[nodiscard]] const std::shared_ptr<Recorder>& recorder() const { return recorder_; }
    /// These two are known once it has started.
    [[nodiscard]] const Job& job() const { return planned_->job; }
    [[nodiscard]] const Plan& plan() const { return planned_->plan; }
    /// The plan of the sandbox that it was placed in.
    [[nodiscard]] const std::shared_ptr<const PlannedJob>& sandboxPlan() const { return sandboxPlan_; }
    /// Null before it is placed, and once it has ended.
    [[nodiscard]] const std::shared_ptr<Sandbox>& sandbox() const { return sandbox_; }
    [[nodiscard]] bool isRunning() const { return running_; }
    /// Its process is gone, and its record is yet to come.
    [[nodiscard]] bool isEnding() const { return ran_ && !running_ && !hasEnded(); }
    [[nodiscard]] bool hasEnded() const { return recorded_.isSet(); }
    [[nodiscard]] RunInfo info() const;

    /// True once the command runs; false once it is clear that it never will.
    Task<bool> started();
    /// Ends when its processes are dead and its record is in the ledger.
    Task<> ended() { return recorded_.wait(); }
    /// Whole once it has ended.
    [[nodiscard]] RunResult& result() { return result_; }

    /// The caller's ends of its streams; once.
    std::vector<Fd> takeCallerEnds() { return console_ ? console_->takeCallerEnds() : std::vector<Fd>(); }
    /// Null unless it has started, detached.
    [[nodiscard]] DetachedStreams* detached() { return ran_ ? console_->detached() : nullptr; }
    /// Ends when a stoppable command has stopped, and not by `signal`. Returns how much output came before.
    Task<std::uint64_t> nextStop();
    /// For a viewer that has just come. A command that stopped by itself goes on.
    void redraw();
    void signal(int number);
    void resize(TerminalSize size);
    /// Ends it: at once, or by SIGTERM and then, after `grace`, by force. `reason` goes into the record.
    void cancel(std::string reason, Clock::duration grace = {});
    /// The same, for one that has had its SIGTERM along with the whole sandbox.
    void cancelSignalled(std::string reason, Clock::duration grace);

    // The steps.
    /// Nothing will be prepared or started.
    void refuse(std::string reason) { ending_.refusal = std::move(reason); }
    /// Runs `work`, which has to `place` it. What that throws is the refusal, and `cancel` interrupts it.
    Task<> prepare(Task<> work);
    void place(std::shared_ptr<Sandbox> sandbox, std::shared_ptr<const PlannedJob> planned);
    /// Starts it, and ends when it has exited or has to be ended.
    Task<> execute();
    /// For a sandbox that stays. What the command left in the background stays too, unless it was cut short.
    Task<> killIfRunning();
    /// Once its process is dead. `failures` are what the sandbox owed after the end, and could not do.
    Task<> conclude(std::vector<std::string> failures);
    /// Waits until the caller has taken all output.
    Task<> flushOutput();
    /// Ends the streams, whatever the caller has not taken.
    void abandonOutput();

private:
    Task<> start();
    void judgeAnswer(bool answered);
    Task<> awaitEnd();
    Task<> finishStreams();
    Task<> sayWhatWasMissing();
    void noteExit();
    void noteFullWorkspace();
    void noteCutOutput();
    [[nodiscard]] bool sharesSandbox() const { return record().parentRunId.has_value(); }

    const DaemonContext& context_;
    std::shared_ptr<Recorder> recorder_;
    LogSink log_;
    std::shared_ptr<Sandbox> sandbox_;
    std::shared_ptr<const PlannedJob> planned_;
    std::shared_ptr<const PlannedJob> sandboxPlan_;
    std::optional<Console> console_;
    std::shared_ptr<JailedProcess> process_;
    cgroup::Counters countersBefore_;
    Ending ending_;
    RunResult result_;
    Clock::time_point since_ = Clock::now();
    Clock::duration grace_{};
    bool signalled_ = false;
    bool running_ = false;
    bool ran_ = false;
    bool stoppedOnRequest_ = false;
    bool workspaceFilled_ = false;
    AsyncEvent decided_;
    /// The process has ended, or is to be ended.
    AsyncEvent over_;
    AsyncEvent recorded_;
};

} // namespace sandboxd
