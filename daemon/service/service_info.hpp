#pragma once

#include "common/sys/path.hpp"
#include "daemon/report/event.hpp"
#include "daemon/report/run_info.hpp"

// What callers ask of services, and what they are told.
namespace sandboxd {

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

} // namespace sandboxd
