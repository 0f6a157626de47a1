#pragma once

#include "common/json/codec_fwd.hpp"
#include "common/json/nullable.hpp"
#include "common/policy/control.hpp"

#include <boost/describe/class.hpp>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

// The evidence record. Member names are its JSON keys, and are a promise to users.
namespace sandboxd::evidence {

BOOST_DEFINE_ENUM_CLASS(Status, Running, Completed, Failed, Blocked, Cancelled, Timeout)
BOOST_DEFINE_ENUM_CLASS(Verdict, Contained, ControlsMissing, Timeout, Failed, NotExecuted)

struct RuntimeInfo {
    Runtime id = Runtime::Native;
    std::string version;
    bool available = false;
};
BOOST_DESCRIBE_STRUCT(RuntimeInfo, (), (id, version, available))

struct HostInfo {
    std::string os;
    std::string architecture;
    std::string kernel;
};
BOOST_DESCRIBE_STRUCT(HostInfo, (), (os, architecture, kernel))

struct Signature {
    std::string algorithm = "ed25519";
    std::string publicKey;
    std::string value;
};
BOOST_DESCRIBE_STRUCT(Signature, (), (algorithm, publicKey, value))

struct Integrity {
    std::string policySha256;
    std::string workloadSha256;
    std::string runnerVersion;
    // The ledger fills in the rest.
    std::optional<std::uint64_t> sequence;
    std::optional<std::string> previousEvidenceSha256;
    std::optional<std::string> evidenceSha256;
    std::optional<Signature> signature;
    /// Why the record is in no ledger.
    std::optional<std::string> signatureUnavailable;
};
BOOST_DESCRIBE_STRUCT(Integrity, (),
                      (policySha256, workloadSha256, runnerVersion, sequence, previousEvidenceSha256, evidenceSha256,
                       signature, signatureUnavailable))

struct PolicyInfo {
    std::string id;
    Enforcement enforcement = Enforcement::Strict;
    std::vector<Control> requestedControls;
    std::vector<Control> effectiveControls;
    std::vector<Control> unsupportedControls;
};
BOOST_DESCRIBE_STRUCT(PolicyInfo, (), (id, enforcement, requestedControls, effectiveControls, unsupportedControls))

struct WorkloadInfo {
    std::string id;
    std::string path;
    std::string risk;
    std::string expected;
    std::vector<std::string> command;
};
BOOST_DESCRIBE_STRUCT(WorkloadInfo, (), (id, path, risk, expected, command))

/// A limit that is unlimited or off is absent.
struct RequestedLimits {
    std::optional<std::uint64_t> memoryMb;
    std::optional<std::uint64_t> processes;
    std::optional<double> cpu;
    std::optional<std::uint64_t> timeoutSeconds;
    std::optional<std::uint64_t> outputBytes;
    std::optional<std::uint64_t> recordedBytes;
    std::optional<std::uint64_t> openFiles;
    std::optional<std::uint64_t> addressSpaceMb;
    std::optional<std::uint64_t> maxWorkspaceMb;
};
BOOST_DESCRIBE_STRUCT(RequestedLimits, (),
                      (memoryMb, processes, cpu, timeoutSeconds, outputBytes, recordedBytes, openFiles, addressSpaceMb,
                       maxWorkspaceMb))

/// A figure that was not measured is absent.
struct Observed {
    std::optional<std::uint64_t> memoryPeakBytes;
    std::optional<std::uint64_t> pidsPeak;
    std::optional<std::uint64_t> cpuUsageUsec;
    std::optional<std::uint64_t> oomKills;
};
BOOST_DESCRIBE_STRUCT(Observed, (), (memoryPeakBytes, pidsPeak, cpuUsageUsec, oomKills))

struct Limits {
    RequestedLimits requested;
    /// The mechanism behind each effective control, and behind each further limit.
    std::map<std::string, std::string> effective;
    Observed observed;
};
BOOST_DESCRIBE_STRUCT(Limits, (), (requested, effective, observed))

struct Result {
    /// 128+N after signal N. Null when the workload never ran, or its end was not seen.
    Nullable<int> exitCode;
    std::optional<int> signal;
    std::string reason;
    std::uint64_t durationMs = 0;
    std::string stdout_;
    std::string stderr_;
    /// The stream passed `outputBytes` and was cut.
    bool stdoutTruncated = false;
    bool stderrTruncated = false;
    /// How much the workload wrote, which may be more than `recordedBytes` kept.
    std::optional<std::uint64_t> stdoutBytes;
    std::optional<std::uint64_t> stderrBytes;
    /// The two were one pipe, so all of both counts as stdout.
    std::optional<bool> stderrInStdout;
};
BOOST_DESCRIBE_STRUCT(Result, (),
                      (exitCode, signal, reason, durationMs, stdout_, stderr_, stdoutTruncated, stderrTruncated,
                       stdoutBytes, stderrBytes, stderrInStdout))

struct Violation {
    Control control = Control::Filesystem;
    /// "syscall", "connect", "allocate", "fork", "write", …
    std::string operation;
    /// The syscall's name, the host and port, the limit's key, the stream.
    std::string target;
    /// "denied", "killed", "full", "truncated", …
    std::string result;
    std::uint64_t count = 1;
    /// The policy key that would allow it.
    std::optional<std::string> allowWith;
};
BOOST_DESCRIBE_STRUCT(Violation, (), (control, operation, target, result, count, allowWith))

BOOST_DEFINE_ENUM_CLASS(EgressKind, Connect, Http, HostPort, Credential, Dns)

struct NetworkEvent {
    std::string target;
    bool allowed = false;
    std::string reason;
    std::uint64_t bytesSent = 0;
    std::uint64_t bytesReceived = 0;
    EgressKind kind = EgressKind::Connect;
    /// These three are for a request that was held against `network.rules`. The path has no query.
    std::optional<std::string> method;
    std::optional<std::string> path;
    std::optional<std::string> rule;
};
BOOST_DESCRIBE_STRUCT(NetworkEvent, (), (target, allowed, reason, bytesSent, bytesReceived, kind, method, path, rule))

/// All attempts with one target and one verdict.
struct NetworkTotal {
    std::string target;
    bool allowed = false;
    std::uint64_t count = 0;
    std::uint64_t bytesSent = 0;
    std::uint64_t bytesReceived = 0;
    /// That of the latest attempt.
    std::string reason;
};
BOOST_DESCRIBE_STRUCT(NetworkTotal, (), (target, allowed, count, bytesSent, bytesReceived, reason))

BOOST_DEFINE_ENUM_CLASS(Answer, Allow, Deny, Unanswered)

/// What the user said of a host while the sandbox ran.
struct NetworkAnswer {
    std::string timestamp;
    /// "host" or "host:port"
    std::string target;
    Answer answer = Answer::Deny;
    /// A question was waiting for it.
    bool asked = false;
    bool saved = false;
};
BOOST_DESCRIBE_STRUCT(NetworkAnswer, (), (timestamp, target, answer, asked, saved))

struct Artifact {
    std::string path;
    std::uint64_t bytes = 0;
    std::string sha256;
};
BOOST_DESCRIBE_STRUCT(Artifact, (), (path, bytes, sha256))

/// How many entries past a list's limit were counted but not kept.
struct Omitted {
    std::uint64_t violations = 0;
    std::uint64_t networkEvents = 0;
    std::uint64_t artifacts = 0;
    /// Attempts that are in no total of their own target.
    std::optional<std::uint64_t> networkTotals;
    std::optional<std::uint64_t> networkAnswers;
};
BOOST_DESCRIBE_STRUCT(Omitted, (), (violations, networkEvents, artifacts, networkTotals, networkAnswers))

/// The ways across the network boundary, beside `network.hosts`.
struct NetworkInfo {
    std::string mode;
    std::vector<std::string> hosts;
    std::vector<std::uint16_t> hostPorts;
    std::vector<std::uint16_t> publishedPorts;
    /// "VARIABLE for URL"
    std::vector<std::string> credentials;
    // Each of the rest is given only where it is in use.
    std::optional<bool> transparent;
    std::optional<std::string> unlisted;
    /// `network.rules`, a line each.
    std::optional<std::vector<std::string>> rules;
    /// The daemon ends TLS for these, and reads the requests.
    std::optional<std::vector<std::string>> readHosts;
    /// Allowed by answers that the user saved earlier.
    std::optional<std::vector<std::string>> savedHosts;
};
BOOST_DESCRIBE_STRUCT(NetworkInfo, (),
                      (mode, hosts, hostPorts, publishedPorts, credentials, transparent, unlisted, rules, readHosts,
                       savedHosts))

/// Programs of the caller's that came in, read-only.
struct Toolchain {
    /// Its manager or kind: "nvm", "virtualenv", "programs", …
    std::string name;
    std::string path;
};
BOOST_DESCRIBE_STRUCT(Toolchain, (), (name, path))

/// What a sandbox left for review.
struct ChangesInfo {
    std::uint64_t files = 0;
    /// Of their names and contents. `changes apply` checks the stored files against it.
    std::string sha256;
};
BOOST_DESCRIBE_STRUCT(ChangesInfo, (), (files, sha256))

/// Lets a caller prove which of its requests this was, and what answer it got. A run that was interrupted has only
/// the labels.
struct Receipt {
    std::map<std::string, std::string> labels;
    /// As in the answer, where a timeout is 124 and a refusal 125.
    std::optional<int> exitCode;
    /// Of all that the caller was given, with no secret blanked.
    std::optional<std::string> stdoutSha256;
    std::optional<std::string> stderrSha256;
};
BOOST_DESCRIBE_STRUCT(Receipt, (), (labels, exitCode, stdoutSha256, stderrSha256))

struct Record {
    std::string schemaVersion = "1.0";
    std::string runId;
    /// When the run was asked for.
    std::string timestamp;
    Status status = Status::Running;
    Verdict verdict = Verdict::NotExecuted;
    /// The service whose life this is.
    std::optional<std::string> service;
    /// The named sandbox: this is a command in it or, without `parentRunId`, its time from start to stop.
    std::optional<std::string> sandbox;
    /// For an `exec`, the run that it entered.
    std::optional<std::string> parentRunId;
    RuntimeInfo runtime;
    HostInfo host;
    Integrity integrity;
    PolicyInfo policy;
    WorkloadInfo workload;
    NetworkInfo network;
    /// Given under `filesystem.toolchains: caller`.
    std::optional<std::vector<Toolchain>> toolchains;
    Limits limits;
    Result result;
    std::vector<Violation> violations;
    std::vector<NetworkEvent> networkEvents;
    /// These two are given once they have an entry.
    std::optional<std::vector<NetworkTotal>> networkTotals;
    std::optional<std::vector<NetworkAnswer>> networkAnswers;
    std::vector<Artifact> artifacts;
    std::optional<ChangesInfo> changes;
    Omitted omitted;
    /// "CONTROL: why", for each unsupported control.
    std::vector<std::string> unsupported;
    /// What `plan` prints, a line each.
    std::vector<std::string> plan;
    /// What was left out, is weaker than it looks, or needs the user's eye.
    std::vector<std::string> notices;
    std::optional<Receipt> receipt;
};
BOOST_DESCRIBE_STRUCT(Record, (),
                      (schemaVersion, runId, timestamp, status, verdict, service, sandbox, parentRunId, runtime, host,
                       integrity, policy, workload, network, toolchains, limits, result, violations, networkEvents,
                       networkTotals, networkAnswers, artifacts, changes, omitted, unsupported, plan, notices, receipt))

} // namespace sandboxd::evidence

// A message that holds a record uses record_json.cpp's codec, and does not compile it again.
namespace sandboxd {

template <>
Json toJson(const evidence::Record& value);
template <>
evidence::Record fromJson(const Json& json, UnknownKeys unknown, std::string_view key);

} // namespace sandboxd
