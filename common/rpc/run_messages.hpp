#pragma once

#include "common/evidence/record.hpp"
#include "common/sys/path.hpp"

// Parameters and results of `run`, `exec`, `plan` and `run.*`. Member names are JSON keys, and a promise to users.
namespace sandboxd::rpc {

/// How the workload's streams reach the caller.
/// - Capture: `stdin` is in the request, and `stdout` and `stderr` are in the result.
/// - Descriptors: `run.started` brings three pipes: stdin's write end, and the read ends of stdout and stderr.
///   With a terminal, all output is on stdout.
/// - Notifications: `stdin` is in the request, and the output comes as `run.output` while the command runs.
BOOST_DEFINE_ENUM_CLASS(Io, Capture, Descriptors, Notifications)

struct TerminalSize {
    std::uint16_t rows = 24;
    std::uint16_t columns = 80;
};
BOOST_DESCRIBE_STRUCT(TerminalSize, (), (rows, columns))

struct TerminalRequest : TerminalSize {
    /// The workload's TERM.
    std::string type = "xterm";
    /// Ctrl-Z can stop the command itself. The caller is then told, and has to send it SIGCONT.
    bool stoppable = false;
};
BOOST_DESCRIBE_STRUCT(TerminalRequest, (TerminalSize), (type, stoppable))

/// A pipe that the command has beside its three streams.
struct PipeRequest {
    int descriptor = 0;
    /// The command writes to it.
    bool output = false;
};
BOOST_DESCRIBE_STRUCT(PipeRequest, (), (descriptor, output))

struct MountRequest {
    MountMode mode = MountMode::ReadOnly;
    HostPath host;
    std::optional<SandboxPath> inside;
};
BOOST_DESCRIBE_STRUCT(MountRequest, (), (mode, host, inside))

/// A port of the host's loopback that leads to one of the sandbox's.
struct PortMapping {
    std::uint16_t host = 0;
    std::uint16_t inside = 0;
};
BOOST_DESCRIBE_STRUCT(PortMapping, (), (host, inside))

/// What a policy may take over from the caller. It holds no secret.
struct CallerFacts {
    std::optional<std::uint32_t> umask;
    /// PATH, PWD, the locale and the like. The daemon adds those of `callerEnvironment`.
    std::map<std::string, std::string> variables;
    /// The project's top, if an earlier start has settled it. It holds `cwd`.
    std::optional<HostPath> project;
};
BOOST_DESCRIBE_STRUCT(CallerFacts, (), (umask, variables, project))

/// What `run` and `exec` share.
struct CommandRequest {
    std::vector<std::string> command;
    /// Where the command starts, inside. A relative one is below where it would have started.
    std::optional<std::string> workdir;
    /// Each is "NAME=VALUE", or "NAME" for its value in `callerEnvironment`.
    std::vector<std::string> environment;
    /// The daemon takes from it only what was asked for by name and the policy admits.
    std::map<std::string, std::string> callerEnvironment;
    std::optional<std::uint64_t> timeoutSeconds;
    std::optional<TerminalRequest> terminal;
    Io io = Io::Capture;
    std::optional<std::string> stdin_;
    /// The call is answered once the command runs. The command outlives its client, and can be attached to.
    bool detach = false;
    /// Its stderr is its stdout, so that the order of the two is kept.
    bool mergeOutput = false;
    /// Their other ends go to the caller after those of the three streams.
    std::vector<PipeRequest> pipes;
    /// A person is at the caller, which gets `egress.questions` for the command's sandbox.
    std::optional<bool> attended;
};
BOOST_DESCRIBE_STRUCT(CommandRequest, (),
                      (command, workdir, environment, callerEnvironment, timeoutSeconds, terminal, io, stdin_, detach,
                       mergeOutput, pipes, attended))

struct RunRequest : CommandRequest {
    /// An id or a file.
    std::optional<std::string> policy;
    /// The caller's directory: the project, and the base of relative host paths.
    std::optional<HostPath> cwd;
    /// A manifest's directory. `command` then holds further arguments.
    std::optional<HostPath> workload;
    std::vector<MountRequest> mounts;
    std::optional<HostPath> out;
    std::vector<std::uint16_t> publish;
    Runtime runtime = Runtime::Native;
    /// For a trusted command: what the policy would deny is let through and recorded, and egress is open.
    bool learn = false;
    /// A policy's text, as YAML or JSON, in place of `policy`.
    std::optional<std::string> inlinePolicy;
    /// Makes it a named sandbox, whose files last until it is removed.
    std::optional<std::string> name;
    /// A run whose pending changes this one goes on from.
    std::optional<std::string> continue_;
    /// Changes to the policy: "KEY=VALUE" or "KEY+=VALUE", with a dotted key and a YAML value.
    std::vector<std::string> set;
    /// "HOST[:PORT]", each added to the policy with all that an ordinary client needs to reach it.
    std::vector<std::string> allow;
    /// Sets `filesystem.home`.
    std::optional<std::string> home;
    /// Like `publish`, under another number on the host.
    std::vector<PortMapping> publishAs;
    CallerFacts caller;
    /// Asks for a `receipt` in the record, with these labels.
    std::optional<std::map<std::string, std::string>> receipt;
};
BOOST_DESCRIBE_STRUCT(RunRequest, (CommandRequest),
                      (policy, cwd, workload, mounts, out, publish, runtime, learn, inlinePolicy, name, continue_, set,
                       allow, home, publishAs, caller, receipt))

struct ExecRequest : CommandRequest {
    /// A named sandbox, a live run or a service.
    std::string id;
};
BOOST_DESCRIBE_STRUCT(ExecRequest, (CommandRequest), (id))

/// The notification that the workload is starting. A refused run gets none.
struct RunStarted {
    std::string runId;
    /// For the user, a line each.
    std::vector<std::string> notices;
    bool terminal = false;
};
BOOST_DESCRIBE_STRUCT(RunStarted, (), (runId, notices, terminal))

/// The notification that a command with a stoppable terminal has stopped, and not by the caller's signal.
struct RunStopped {
    std::string runId;
    /// How much output came before it.
    std::uint64_t outputBytes = 0;
};
BOOST_DESCRIBE_STRUCT(RunStopped, (), (runId, outputBytes))

BOOST_DEFINE_ENUM_CLASS(Stream, Stdout, Stderr)

/// The notification with a piece of a command's output.
struct RunOutput {
    std::string runId;
    Stream stream = Stream::Stdout;
    std::string text;
};
BOOST_DESCRIBE_STRUCT(RunOutput, (), (runId, stream, text))

struct AttachRequest {
    /// A detached command, or a named sandbox for its newest.
    std::string id;
    /// With Capture, the result has the recent output, once the command has ended.
    Io io = Io::Notifications;
    /// As for `run`.
    std::optional<bool> attended;
};
BOOST_DESCRIBE_STRUCT(AttachRequest, (), (id, io, attended))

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

struct SignalRequest {
    std::string id;
    int signal = 0;
};
BOOST_DESCRIBE_STRUCT(SignalRequest, (), (id, signal))

struct ResizeRequest : TerminalSize {
    std::string id;
};
BOOST_DESCRIBE_STRUCT(ResizeRequest, (TerminalSize), (id))

struct ControlFate {
    Control control = Control::Filesystem;
    bool required = false;
    bool effective = false;
    /// Given exactly when it is effective.
    std::optional<std::string> mechanism;
    std::optional<std::string> reason;
    /// Given when the policy asks for it, and the host or the runtime is what lacks.
    std::optional<std::string> remedy;
};
BOOST_DESCRIBE_STRUCT(ControlFate, (), (control, required, effective, mechanism, reason, remedy))

struct PlannedMount {
    SandboxPath inside;
    /// "read-only", "writable", "overlay", "scratch", "hidden", "device", …
    std::string mode;
    std::optional<HostPath> host;
};
BOOST_DESCRIBE_STRUCT(PlannedMount, (), (inside, mode, host))

struct PlanResult {
    std::string policy;
    Runtime runtime = Runtime::Native;
    /// Why `run` would be refused.
    std::optional<std::string> refusal;
    std::vector<std::string> command;
    std::vector<ControlFate> controls;
    std::vector<PlannedMount> mounts;
    std::vector<std::string> deniedSyscalls;
    evidence::RequestedLimits limits;
    evidence::NetworkInfo network;
    /// Names only.
    std::vector<std::string> environment;
    std::vector<std::string> notices;
    /// Mounts, filter, network and limits in words, as the evidence has them.
    std::vector<std::string> plan;
    std::vector<evidence::Toolchain> toolchains;
    /// The scratch directory that `out` copies from, if there is one.
    std::optional<SandboxPath> output;
};
BOOST_DESCRIBE_STRUCT(PlanResult, (),
                      (policy, runtime, refusal, command, controls, mounts, deniedSyscalls, limits, network,
                       environment, notices, plan, toolchains, output))

} // namespace sandboxd::rpc

// Several folders send these large messages, so their codecs are compiled once, in run_messages.cpp.
namespace sandboxd {

extern template Json toJson(const rpc::RunRequest&);
extern template Json toJson(const rpc::ExecRequest&);
extern template Json toJson(const rpc::RunResult&);
extern template rpc::RunRequest fromJson(const Json&, UnknownKeys, std::string_view);
extern template rpc::RunResult fromJson(const Json&, UnknownKeys, std::string_view);
extern template rpc::PlanResult fromJson(const Json&, UnknownKeys, std::string_view);

} // namespace sandboxd
