#pragma once

#include "common/evidence/record.hpp"
#include "daemon/plan/plan.hpp"

// A plan in the words of `plan`, `service up` and the evidence.
namespace sandboxd {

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

PlanResult describePlan(const Job& job, const Plan& plan);

/// Fills in all of a record that is known before the start.
void recordPlan(const Job& job, const Plan& plan, evidence::Record& record);

/// What the workload is given beyond the system's programs, a line each.
std::vector<std::string> describeGrants(const Job& job, const Plan& plan);

} // namespace sandboxd
