#pragma once

#include "daemon/run/run.hpp"

namespace sandboxd::check {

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

/// Tries each probe in a sandbox under the policy. One that is stopped is tried again with its control off, and counts
/// as contained only if it then succeeds. Throws Error if a sandbox cannot be made. It may be cancelled.
Task<CheckResult> checkContainment(const DaemonContext& context, CommandRegistry& commands, HostPath controlSocket,
                                   CheckRequest request);

/// For `doctor`: a sandbox resolves a name, and reaches a canary on a port that nothing had announced.
Task<Finding> tryTransparentNetwork(const DaemonContext& context, CommandRegistry& commands);

} // namespace sandboxd::check
