#pragma once

#include "common/policy/control.hpp"
#include "common/sys/path.hpp"

#include <boost/describe/class.hpp>
#include <cstdint>
#include <map>

namespace sandboxd::rpc {

/// What a live sandbox uses now. Without a cgroup nothing is measured.
struct Usage {
    std::optional<std::uint64_t> memoryBytes;
    std::optional<std::uint64_t> tasks;
    std::optional<std::uint64_t> cpuUsageUsec;
};
BOOST_DESCRIBE_STRUCT(Usage, (), (memoryBytes, tasks, cpuUsageUsec))

BOOST_DEFINE_ENUM_CLASS(ServiceState, Starting, Healthy, Unhealthy, Restarting, CrashLoop, WaitingForSecrets, Stopping,
                        Stopped, Exited, Failed)

struct ServiceInfo : Usage {
    std::string id;
    ServiceState state = ServiceState::Stopped;
    /// Why it is in that state, and what to do about it.
    std::optional<std::string> detail;
    HostPath path;
    std::string policy;
    Runtime runtime = Runtime::Native;
    std::optional<std::uint16_t> port;
    /// "http://127.0.0.1:PORT/", when it is published.
    std::optional<std::string> address;
    std::optional<std::string> runId;
    std::optional<std::uint64_t> uptimeSeconds;
    std::uint64_t restarts = 0;
    std::vector<Control> missingControls;
};
BOOST_DESCRIBE_STRUCT(ServiceInfo, (Usage),
                      (id, state, detail, path, policy, runtime, port, address, runId, uptimeSeconds, restarts,
                       missingControls))

struct ServiceUpRequest {
    /// A directory, or an id.
    std::string service;
    std::optional<std::string> policy;
    std::optional<Runtime> runtime;
    std::optional<HostPath> cwd;
    std::map<std::string, std::string> callerEnvironment;
};
BOOST_DESCRIBE_STRUCT(ServiceUpRequest, (), (service, policy, runtime, cwd, callerEnvironment))

struct ServiceUpResult {
    ServiceInfo service;
    /// False if it was up already.
    bool changed = true;
    /// Network, mounts, secrets and limits, a line each.
    std::vector<std::string> granted;
    std::vector<std::string> notices;
};
BOOST_DESCRIBE_STRUCT(ServiceUpResult, (), (service, changed, granted, notices))

struct ServiceDownRequest {
    std::vector<std::string> ids;
    bool all = false;
};
BOOST_DESCRIBE_STRUCT(ServiceDownRequest, (), (ids, all))

struct ServiceList {
    std::vector<ServiceInfo> services;
};
BOOST_DESCRIBE_STRUCT(ServiceList, (), (services))

struct ServiceLogsRequest {
    std::string id;
    /// The log then comes as `service.log` notifications, and the call ends when the service is taken down.
    bool follow = false;
};
BOOST_DESCRIBE_STRUCT(ServiceLogsRequest, (), (id, follow))

struct ServiceLog {
    std::string id;
    std::string text;
};
BOOST_DESCRIBE_STRUCT(ServiceLog, (), (id, text))

struct ServiceCallRequest {
    std::string id;
    std::string path = "/";
    std::string method = "GET";
    std::map<std::string, std::string> headers;
    std::string body;
};
BOOST_DESCRIBE_STRUCT(ServiceCallRequest, (), (id, path, method, headers, body))

struct ServiceCallResult {
    unsigned status = 0;
    std::map<std::string, std::string> headers;
    std::string body;
};
BOOST_DESCRIBE_STRUCT(ServiceCallResult, (), (status, headers, body))

} // namespace sandboxd::rpc
