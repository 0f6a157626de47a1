#pragma once

#include "common/sys/path.hpp"

#include <boost/describe/class.hpp>
#include <optional>
#include <string>
#include <vector>

namespace sandboxd::client {

struct Validation {
    HostPath file;
    /// "policy", "service" or "workload"
    std::string kind = "policy";
    bool valid = false;
    std::optional<std::string> id;
    std::vector<std::string> errors;
    std::vector<std::string> warnings;
};
BOOST_DESCRIBE_STRUCT(Validation, (), (file, kind, valid, id, errors, warnings))

/// Loads a policy, or a manifest, which is known by its file's name or given as its directory.
Validation validate(const HostPath& path);

} // namespace sandboxd::client
