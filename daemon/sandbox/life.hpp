#pragma once

#include "daemon/command/console.hpp"
#include "daemon/report/outcome.hpp"
#include "daemon/report/recorder.hpp"
#include "daemon/report/run_info.hpp"
#include "daemon/sandbox/daemon_context.hpp"

namespace sandboxd {

/// One command in a sandbox, from its request to its record. `Run` makes the sandbox; `Exec` enters one.
/// `Lives` drives it. Whoever asked for it only watches, and may leave at any time.
class Life : public std::enable_shared_from_this<Life> {
public:
    Life(const Life&) = delete;
    Life& operator=(const Life&) = delete;
    virtual ~Life() = default;

    [[nodiscard]] const std::string& id() const { return recorder_.record().runId; }
    [[nodiscard]] const evidence::Record& record() const { return recorder_.record(); }
    /// These two are known once it has started.
    [[nodiscard]] const Job& job() const { return job_; }
    [[nodiscard]] const Plan& plan() const { return plan_; }
    [[nodiscard]] bool isRunning() const { return running_; }
    [[nodiscard]] RunInfo info() const;

    /// True once the command runs; false once it is clear that it never will.
    Task<bool> started();
    /// The caller's ends of its streams; once.
    std::vector<Fd> takeCallerEnds() { return console_ ? console_->takeCallerEnds() : std::vector<Fd>(); }
    /// Ends when its processes are dead and its record is in the ledger.
    Task<> ended() { return recorded_.wait(); }
    [[nodiscard]] bool hasEnded() const { return recorded_.isSet(); }
    /// Whole once it has ended.
    [[nodiscard]] RunResult& result() { return result_; }

    void signal(int number);
    void resize(TerminalSize size) const;
    /// Ends it: at once, or by SIGTERM and then, after `grace`, by force. `reason` goes into the record.
    void cancel(std::string reason, Clock::duration grace = {});

protected:
    Life(const DaemonContext& context, LogSink log);

    /// Sets the job, the plan and the jail, or throws the refusal.
    virtual Task<> prepare() = 0;
    /// However far `prepare` came: leaves none of its processes alive.
    virtual Task<> endProcesses() = 0;
    /// Gathers what the sandbox holds, and lets go of it.
    virtual Task<> collect() = 0;
    virtual void serveDenials(Fd listener) = 0;
    /// For what can wait until the caller has its answer.
    virtual void afterwards() {}

    /// Makes the record say what is planned, and throws the plan's refusal.
    void adoptPlan(const HostAbilities& abilities);
    /// Notes the limits that were hit since `before`.
    void noteLimitHits(const cgroup::Counters& now, const cgroup::Counters& before = {});
    /// For the record and for the caller.
    void tell(const std::string& notice);
    void stayOutOfLedger() { ledgered_ = false; }

    const DaemonContext& context_;
    Recorder recorder_;
    Job job_;
    Plan plan_;
    std::shared_ptr<Jail> jail_;
    std::shared_ptr<JailedProcess> process_;
    Ending ending_;

private:
    friend class Lives;

    /// `refusal` is given when there is no room for it.
    Task<> live(std::optional<std::string> refusal);
    Task<> flushOutput();
    Task<> start();
    Task<> awaitEnd();
    Task<> watchProcess();
    Task<> windUp();
    Task<> conclude();
    void noteFullWorkspace();
    void noteCutOutput();

    LogSink log_;
    std::optional<Console> console_;
    RunResult result_;
    Clock::time_point since_ = Clock::now();
    Clock::duration grace_{};
    bool running_ = false;
    bool ran_ = false;
    bool ledgered_ = true;
    bool workspaceFilled_ = false;
    AsyncEvent decided_;
    /// The process has ended, or is to be ended.
    AsyncEvent over_;
    AsyncEvent recorded_;
    TaskGroup watcher_;
};

} // namespace sandboxd
