#pragma once

#include "common/sys/path.hpp"

#include <boost/describe/class.hpp>
#include <optional>
#include <vector>

namespace sandboxd::rpc {

struct PolicySummary {
    std::string id;
    std::string description;
    std::optional<HostPath> file;
    /// Why it does not load.
    std::optional<std::string> error;
};
BOOST_DESCRIBE_STRUCT(PolicySummary, (), (id, description, file, error))

struct PolicyList {
    std::vector<PolicySummary> policies;
};
BOOST_DESCRIBE_STRUCT(PolicyList, (), (policies))

struct PolicyShowRequest {
    /// An id or a file.
    std::string policy;
    std::optional<HostPath> cwd;
};
BOOST_DESCRIBE_STRUCT(PolicyShowRequest, (), (policy, cwd))

/// The whole policy, with `extends` and the defaults filled in, in both notations.
struct PolicyText {
    std::string id;
    std::vector<HostPath> files;
    std::string yaml;
    std::string json;
    std::vector<std::string> warnings;
};
BOOST_DESCRIBE_STRUCT(PolicyText, (), (id, files, yaml, json, warnings))

struct PolicyLearnRequest {
    /// The runs whose evidence is read. "last" is the newest.
    std::vector<std::string> runs;
    /// The policy to start from: an id or a file.
    std::optional<std::string> policy;
    /// The new policy's id.
    std::optional<std::string> id;
    std::optional<HostPath> cwd;
};
BOOST_DESCRIBE_STRUCT(PolicyLearnRequest, (), (runs, policy, id, cwd))

struct LearnedPolicy {
    std::string yaml;
};
BOOST_DESCRIBE_STRUCT(LearnedPolicy, (), (yaml))

} // namespace sandboxd::rpc
