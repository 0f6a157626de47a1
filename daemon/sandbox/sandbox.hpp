#pragma once

#include "daemon/loop/async_mutex.hpp"
#include "daemon/overlay/host_edits.hpp"
#include "daemon/sandbox/disk_watch.hpp"
#include "daemon/sandbox/login_files.hpp"
#include "daemon/sandbox/output_collector.hpp"
#include "daemon/sandbox/planned_job.hpp"
#include "daemon/sandbox/sandbox_network.hpp"
#include "daemon/seccomp/denials.hpp"

namespace sandboxd {

/// Takes output, with its secrets already blanked.
using LogSink = std::function<void(std::string_view)>;

struct SandboxOptions {
    /// Whether the next sandbox is likely to be the same, so that one is prepared ahead.
    bool repeats = false;
    /// Takes what processes write after the command that started them has ended.
    LogSink backgroundLog;
};

/// Namespaces, cgroup, filter and network around a workspace. It runs no command by itself, and lasts until it is told
/// to stop. What happens to it as a whole goes into the recorder that it is given.
///
/// Its owner calls `start`, then `stop` however that went, and then `retire` or `dismantle`.
class Sandbox {
public:
    /// Throws the plan's refusal.
    Sandbox(const DaemonContext& context, PlannedJob planned, std::shared_ptr<Recorder> recorder,
            SandboxOptions options);

    /// Ends when it is ready for a command. Throws Error, and can be cancelled.
    Task<> start();
    /// Kills its processes and gathers what they left. Returns what could not be done.
    Task<std::vector<std::string>> stop();
    /// Has it taken down in the background.
    void retire();
    /// Ends when its mounts and helpers are gone. If a process is stuck, it is retired instead.
    Task<> dismantle();

    [[nodiscard]] const std::shared_ptr<const PlannedJob>& planned() const { return planned_; }
    [[nodiscard]] const Recorder& recorder() const { return *recorder_; }
    [[nodiscard]] bool isRunning() const { return started_ && !endReason_ && jail_->isAlive(); }
    /// Once it has started.
    [[nodiscard]] const std::shared_ptr<Jail>& jail() const { return jail_; }

    /// Kills its processes now. Its owner, who sees them die, still has to `stop` it.
    void end(std::string reason);
    /// Until that is called, or its init dies.
    Task<> ends();
    [[nodiscard]] const std::optional<std::string>& endReason() const { return endReason_; }
    /// Whether it was a watched limit that ended it.
    [[nodiscard]] bool passedLimit() const { return passedLimit_; }

    /// Which hosts it may reach now. Throws Error if it has no egress.
    [[nodiscard]] net::Gate& gate();
    /// Allows or denies a host from now on, and records that. Returns how many connections it decided.
    std::size_t answer(const HostRule& host, evidence::Answer verdict, bool saved);

    // For commands.
    std::shared_ptr<JailedProcess> startProcess(const ProcessSpec& process, std::span<const Fd> streams);
    /// Serves a listener for as long as the sandbox lives, and counts its denials here and for `command`.
    void serveDenials(Fd listener, std::weak_ptr<Recorder> command);
    /// While it is observing, a command's record gets what happens to the whole sandbox too.
    void observe(const std::shared_ptr<Recorder>& command);
    void stopObserving(const std::shared_ptr<Recorder>& command);
    /// Takes a stream that a process in the background may still write to.
    void keepOutput(Fd stream);
    /// Makes its overlays show the host's files as they are now, watched or not.
    Task<> catchUpWithHost();
    /// Looks at the disk once more.
    Task<> checkLimits();
    /// Disarms what was planted in a writable repository so far, and tells `command`. Returns what could not be done.
    Task<std::vector<std::string>> auditFor(Recorder& command);

private:
    Task<> hashWorkload();
    Task<> prepareCollector();
    Task<WorkspaceMount> prepareStorage(JailSpec& spec);
    [[nodiscard]] bool canBePrepared() const;
    Task<> acquireJail();
    void beginAsking();
    void noteAnswer(evidence::NetworkAnswer answer);
    Task<> watchDisk();
    Task<> exchangeLogin();
    Task<> keepLoginShared();
    Task<> releaseHome();
    Task<> beforeRename(seccomp::RenameCall call);
    Task<bool> killProcesses();
    void noteUsage();
    Task<std::vector<std::string>> collect(bool dead);
    Task<> logOutput(AsyncFd stream);
    void forEachRecorder(const std::function<void(Recorder&)>& note);

    const DaemonContext& context_;
    std::shared_ptr<const PlannedJob> planned_;
    std::shared_ptr<Recorder> recorder_;
    SandboxOptions options_;
    std::vector<std::shared_ptr<Recorder>> observers_;

    std::shared_ptr<files::Workspace> workspace_;
    Fd keptHome_;
    std::optional<LoginFiles> login_;
    std::shared_ptr<Jail> jail_;
    OutputCollector collector_;
    AsyncMutex collecting_;
    SandboxNetwork network_;
    std::optional<DiskWatch> diskWatch_;
    std::list<HostEdits> hostEdits_;

    bool started_ = false;
    /// A command was sent to it.
    bool used_ = false;
    bool passedLimit_ = false;
    bool toldOfRename_ = false;
    std::optional<std::string> endReason_;
    AsyncEvent ended_;
    /// They answer denied calls, keep masks in place, and follow the host's edits.
    TaskGroup guards_;
    TaskGroup backgroundOutput_;
};

} // namespace sandboxd
