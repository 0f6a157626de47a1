#pragma once

#include "common/sys/path.hpp"

#include <boost/describe/class.hpp>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace sandboxd::net {

/// The sandbox that a question comes from.
struct Asker {
    /// Of the sandbox's own record.
    std::string runId;
    std::optional<std::string> sandbox;
    std::optional<std::string> service;
    std::string policy;
    /// The project for which an answer can be saved, if it can.
    std::optional<HostPath> project;
};
BOOST_DESCRIBE_STRUCT(Asker, (), (runId, sandbox, service, policy, project))

/// All connections of one sandbox that wait for an answer about one host.
struct Question : Asker {
    std::string host;
    std::vector<std::uint16_t> ports;
    std::uint64_t connections = 0;
    std::string asked;
    /// Until they are refused.
    std::uint64_t secondsLeft = 0;
};
BOOST_DESCRIBE_STRUCT(Question, (Asker), (host, ports, connections, asked, secondsLeft))

} // namespace sandboxd::net
