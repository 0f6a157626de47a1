#pragma once

#include "common/policy/control.hpp"
#include "common/sys/path.hpp"

#include <boost/describe/class.hpp>
#include <cstdint>
#include <map>

// What a caller asks for.
namespace sandboxd {

/// How the workload's streams reach the caller.
/// - Capture: `stdin` is in the request, and `stdout` and `stderr` are in the result.
/// - Descriptors: `run.started` brings three pipes: stdin's write end, and the read ends of stdout and stderr.
///   With a terminal, all output is on stdout.
/// - Notifications: `stdin` is in the request, and the output comes as `run.output` while the command runs.
BOOST_DEFINE_ENUM_CLASS(Io, Capture, Descriptors, Notifications)

struct TerminalSize {
    std::uint16_t rows = 24;
    std::uint16_t columns = 80;
    bool operator==(const TerminalSize&) const = default;
};
BOOST_DESCRIBE_STRUCT(TerminalSize, (), (rows, columns))

struct TerminalRequest : TerminalSize {
    /// The workload's TERM.
    std::string type = "xterm";
    /// Ctrl-Z can stop the command itself. The caller is then told, and has to send it SIGCONT.
    bool stoppable = false;
    bool operator==(const TerminalRequest&) const = default;
};
BOOST_DESCRIBE_STRUCT(TerminalRequest, (TerminalSize), (type, stoppable))

/// A pipe that the command has beside its three streams.
struct PipeRequest {
    int descriptor = 0;
    /// The command writes to it.
    bool output = false;
    bool operator==(const PipeRequest&) const = default;
};
BOOST_DESCRIBE_STRUCT(PipeRequest, (), (descriptor, output))

struct MountRequest {
    MountMode mode = MountMode::ReadOnly;
    HostPath host;
    std::optional<SandboxPath> inside;
    bool operator==(const MountRequest&) const = default;
};
BOOST_DESCRIBE_STRUCT(MountRequest, (), (mode, host, inside))

/// A port of the host's loopback that leads to one of the sandbox's.
struct PortMapping {
    std::uint16_t host = 0;
    std::uint16_t inside = 0;
    bool operator==(const PortMapping&) const = default;
};
BOOST_DESCRIBE_STRUCT(PortMapping, (), (host, inside))

/// What a policy may take over from the caller. It holds no secret.
struct CallerFacts {
    std::optional<std::uint32_t> umask;
    /// PATH, PWD, the locale and the like. The daemon adds those of `callerEnvironment`.
    std::map<std::string, std::string> variables;
    /// The project's top, if an earlier start has settled it. It holds `cwd`.
    std::optional<HostPath> project;
    bool operator==(const CallerFacts&) const = default;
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
    bool operator==(const CommandRequest&) const = default;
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
    bool operator==(const RunRequest&) const = default;
};
BOOST_DESCRIBE_STRUCT(RunRequest, (CommandRequest),
                      (policy, cwd, workload, mounts, out, publish, runtime, learn, inlinePolicy, name, continue_, set,
                       allow, home, publishAs, caller, receipt))

} // namespace sandboxd
