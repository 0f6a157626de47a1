#pragma once

#include "daemon/named/definition_store.hpp"
#include "daemon/report/output_log.hpp"
#include "daemon/run/run.hpp"

namespace sandboxd {

BOOST_DEFINE_ENUM_CLASS(SandboxState, Starting, Running, Stopping, Stopped)

struct SandboxInfo : Usage {
    std::string name;
    SandboxState state = SandboxState::Stopped;
    std::string policy;
    /// Its project, or else where it was created.
    std::optional<HostPath> directory;
    std::string created;
    /// The record of its time from start to stop.
    std::optional<std::string> runId;
    std::optional<std::uint64_t> uptimeSeconds;
    /// How many run in it now.
    std::uint64_t commands = 0;
    std::vector<std::uint16_t> ports;
};
BOOST_DESCRIBE_STRUCT(SandboxInfo, (Usage),
                      (name, state, policy, directory, created, runId, uptimeSeconds, commands, ports))

/// A workspace and a definition that last, and the sandbox that runs on them now, if any.
/// Those who start, stop or change it take turns, by `lock`.
class NamedSandbox {
public:
    NamedSandbox(const DaemonContext& context, CommandRegistry& commands, const DefinitionStore& store,
                 SandboxDefinition definition);

    [[nodiscard]] const SandboxDefinition& definition() const { return definition_; }
    void define(SandboxDefinition definition) { definition_ = std::move(definition); }
    [[nodiscard]] const std::string& name() const { return definition_.name; }
    [[nodiscard]] SandboxInfo info() const;
    [[nodiscard]] bool isUp() const { return starting_ || sandbox_; }
    /// Null while it is stopped. It may be starting or ending.
    [[nodiscard]] const std::shared_ptr<Sandbox>& sandbox() const { return sandbox_; }
    /// Those that run in it, or wait for it to start.
    [[nodiscard]] std::vector<std::shared_ptr<Command>> commands() const;
    [[nodiscard]] OutputLog& log() { return log_; }

    /// Throws Error once it has been removed.
    Task<AsyncMutex::Lock> lock();
    void markRemoved() { removed_ = true; }
    /// Ends a start that is under way, and the commands that wait for one, so that the lock comes free.
    void interrupt(const std::string& reason);

    // These need the lock.
    /// Null if it is stopped.
    Task<std::shared_ptr<Sandbox>> running();
    /// `planning` is awaited as part of the start. A start that fails has a record, and throws its reason.
    Task<std::shared_ptr<Sandbox>> start(Task<PlannedJob> planning);
    /// Processes get SIGTERM, and `grace` to leave. Returns notices, which name those that it ended.
    /// It is not cancelled halfway.
    Task<std::vector<std::string>> stop(std::string reason, Clock::duration grace);

private:
    Task<> startOrThrow(Task<PlannedJob> planning);
    Task<> startInterruptibly(Task<PlannedJob> planning, Ending& ending);
    Task<> undoFailedStart(Ending& ending);
    Task<> supervise();
    Task<> windUp(Ending& ending);
    Task<> endProcesses(std::string reason, Clock::duration grace, std::vector<std::string>& notices);
    Task<> awaitLeaving(const Sandbox& sandbox, Clock::time_point deadline);

    const DaemonContext& context_;
    CommandRegistry& commands_;
    SandboxDefinition definition_;
    std::shared_ptr<Recorder> recorder_;
    std::shared_ptr<Sandbox> sandbox_;
    Clock::time_point since_;
    bool starting_ = false;
    bool removed_ = false;
    std::optional<std::string> stopReason_;
    /// What its last stop had to tell.
    std::vector<std::string> stopNotices_;
    OutputLog log_;
    AsyncMutex turns_;
    AsyncEvent interrupted_;
    TaskGroup supervisor_;
};

} // namespace sandboxd
