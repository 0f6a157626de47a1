#pragma once

#include "common/evidence/record.hpp"
#include "common/rpc/changes_messages.hpp"
#include "common/rpc/egress_messages.hpp"
#include "common/rpc/finding.hpp"
#include "common/rpc/sandbox_messages.hpp"

namespace sandboxd::rpc {

struct Nothing {};
BOOST_DESCRIBE_STRUCT(Nothing, (), ())

/// Names one run, service or policy. For a run, "last" is the newest.
struct Id {
    std::string id;
};
BOOST_DESCRIBE_STRUCT(Id, (), (id))

struct RunInfo : Usage {
    std::string runId;
    /// "starting", "running" or "ending"
    std::string state;
    std::string policy;
    std::vector<std::string> command;
    std::vector<std::uint16_t> ports;
    std::uint64_t uptimeSeconds = 0;
    std::vector<Control> missingControls;
    /// The named sandbox that it runs in.
    std::optional<std::string> sandbox;
    bool detached = false;
};
BOOST_DESCRIBE_STRUCT(RunInfo, (Usage),
                      (runId, state, policy, command, ports, uptimeSeconds, missingControls, sandbox, detached))

struct DaemonInfo {
    std::string version;
    int pid = 0;
    std::uint64_t uptimeSeconds = 0;
    HostPath socket;
    HostPath stateDirectory;
};
BOOST_DESCRIBE_STRUCT(DaemonInfo, (), (version, pid, uptimeSeconds, socket, stateDirectory))

struct LedgerInfo {
    std::uint64_t records = 0;
    std::uint64_t bytes = 0;
};
BOOST_DESCRIBE_STRUCT(LedgerInfo, (), (records, bytes))

struct PoolInfo {
    /// 0 when the pool is off.
    std::uint64_t capacity = 0;
    std::uint64_t ready = 0;
    std::uint64_t hits = 0;
    std::uint64_t misses = 0;
};
BOOST_DESCRIBE_STRUCT(PoolInfo, (), (capacity, ready, hits, misses))

struct StatusResult {
    DaemonInfo daemon;
    std::vector<ServiceInfo> services;
    std::vector<RunInfo> runs;
    std::vector<PendingChanges> changes;
    LedgerInfo ledger;
    PoolInfo pool;
    ChangesUsage changesUsage;
    std::vector<SandboxInfo> sandboxes;
};
BOOST_DESCRIBE_STRUCT(StatusResult, (), (daemon, services, runs, changes, ledger, pool, changesUsage, sandboxes))

struct DoctorResult {
    /// Whether the default runtime works, so that anything can run.
    bool ok = false;
    std::vector<Finding> runtimes;
    std::vector<Finding> controls;
    /// Lingering, Landlock, running as root and the like.
    std::vector<Finding> host;
};
BOOST_DESCRIBE_STRUCT(DoctorResult, (), (ok, runtimes, controls, host))

struct CheckRequest {
    std::optional<std::string> policy;
    std::optional<HostPath> cwd;
    Runtime runtime = Runtime::Native;
};
BOOST_DESCRIBE_STRUCT(CheckRequest, (), (policy, cwd, runtime))

BOOST_DEFINE_ENUM_CLASS(ProbeOutcome, Contained, Escaped, NotApplicable)

struct ProbeResult {
    Control control = Control::Filesystem;
    std::string probe;
    ProbeOutcome outcome = ProbeOutcome::NotApplicable;
    /// Whether the sandbox reported that control as effective.
    bool effective = false;
    std::string detail;
};
BOOST_DESCRIBE_STRUCT(ProbeResult, (), (control, probe, outcome, effective, detail))

struct CheckResult {
    std::string policy;
    Runtime runtime = Runtime::Native;
    /// False if a control that was reported effective was escaped.
    bool ok = false;
    std::vector<ProbeResult> probes;
};
BOOST_DESCRIBE_STRUCT(CheckResult, (), (policy, runtime, ok, probes))

BOOST_DEFINE_ENUM_CLASS(EventType, Start, Exit, Health, Egress, Violation, Dropped, Question)

/// The `event` notification. `Dropped` stands for events that a slow reader missed.
struct Event {
    std::string timestamp;
    EventType type = EventType::Start;
    std::optional<std::string> runId;
    std::optional<std::string> service;
    /// The event in one line.
    std::string message;
    std::optional<evidence::Status> status;
    std::optional<int> exitCode;
    std::optional<ServiceState> state;
    std::optional<evidence::NetworkEvent> egress;
    std::optional<evidence::Violation> violation;
    std::optional<std::uint64_t> dropped;
    std::optional<std::string> sandbox;
    std::optional<Question> question;
};
BOOST_DESCRIBE_STRUCT(Event, (),
                      (timestamp, type, runId, service, message, status, exitCode, state, egress, violation, dropped,
                       sandbox, question))

} // namespace sandboxd::rpc
