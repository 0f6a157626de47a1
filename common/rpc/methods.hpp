#pragma once

#include "common/rpc/daemon_messages.hpp"
#include "common/rpc/method.hpp"
#include "common/rpc/policy_messages.hpp"
#include "common/rpc/run_messages.hpp"

// The API. The client and the daemon both name a method by its constant, so they agree on its types.
namespace sandboxd::rpc {

inline constexpr Method<RunRequest, RunResult> run{"run",
                                                   "Runs one command in a new sandbox, and answers when it has ended"};
inline constexpr Method<ExecRequest, RunResult> exec{"exec", "Runs one more command in a sandbox"};
inline constexpr Method<AttachRequest, RunResult> attach{"attach",
                                                         "Follows a detached command, and answers when it has ended"};
inline constexpr Method<RunRequest, PlanResult> plan{"plan", "Says what `run` would apply, and starts nothing"};
inline constexpr Method<SignalRequest, Nothing> runSignal{"run.signal", "Signals a run's process group"};
inline constexpr Method<ResizeRequest, Nothing> runResize{"run.resize", "Resizes a run's terminal"};
inline constexpr Method<Id, Id> runKill{"run.kill", "Ends a run, and answers when its processes are gone"};
inline constexpr Notification<RunStarted> runStarted{"run.started"};
inline constexpr Notification<RunStopped> runStopped{"run.stopped"};
inline constexpr Notification<RunOutput> runOutput{"run.output"};

inline constexpr Method<Nothing, StatusResult> daemonStatus{"daemon.status", "The daemon, its services and its runs"};
inline constexpr Method<Nothing, DoctorResult> daemonDoctor{"daemon.doctor", "Probes what this host can enforce"};
inline constexpr Method<CheckRequest, CheckResult> check{"check", "Runs containment probes in real sandboxes"};
inline constexpr Method<Nothing, Nothing> eventsFollow{"events.follow",
                                                       "Sends `event` notifications until the daemon stops"};
inline constexpr Notification<Event> event{"event"};

inline constexpr Method<Nothing, PolicyList> policyList{"policy.list", "The policies that can be named by id"};
inline constexpr Method<PolicyShowRequest, PolicyText> policyShow{"policy.show", "One policy, with its defaults"};
inline constexpr Method<PolicyLearnRequest, LearnedPolicy> policyLearn{
    "policy.learn", "The tightest policy that would have let some past runs through"};

inline constexpr Method<ServiceUpRequest, ServiceUpResult> serviceUp{
    "service.up", "Starts a service, and answers when it is healthy"};
inline constexpr Method<ServiceDownRequest, ServiceList> serviceDown{"service.down", "Stops services"};
inline constexpr Method<Id, ServiceUpResult> serviceRestart{"service.restart", "Stops a service and starts it again"};
inline constexpr Method<Nothing, ServiceList> serviceList{"service.list", "Every known service"};
inline constexpr Method<ServiceLogsRequest, ServiceLog> serviceLogs{"service.logs", "A service's newest output"};
inline constexpr Method<ServiceCallRequest, ServiceCallResult> serviceCall{"service.call",
                                                                           "One HTTP request to a service"};
inline constexpr Notification<ServiceLog> serviceLog{"service.log"};

} // namespace sandboxd::rpc
