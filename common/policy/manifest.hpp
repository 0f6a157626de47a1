#pragma once

#include "common/policy/control.hpp"
#include "common/sys/path.hpp"

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace sandboxd {

BOOST_DEFINE_ENUM_CLASS(Transport, Tcp, UnixSocket)
BOOST_DEFINE_ENUM_CLASS(Publish, Direct, Proxy, None)
BOOST_DEFINE_ENUM_CLASS(Restart, No, OnFailure, Always)
BOOST_DEFINE_ENUM_CLASS(Outcome, Success, Blocked, Limited, Timeout)

struct ServiceManifest {
    std::string id;
    /// `command [entrypoint] args…`
    std::vector<std::string> command;
    /// As written. A manifest may be hostile, so the daemon decides whether it may pick this.
    std::optional<std::string> policy;
    /// Missing only for a Unix socket that is not published.
    std::optional<std::uint16_t> port;
    std::optional<std::string> healthPath;
    std::vector<std::string> secrets;
    Transport transport = Transport::Tcp;
    Publish publish = Publish::Direct;
    /// Empty means any. Names that we do not know are kept, and match no runtime.
    std::vector<std::string> runtimes;
    Restart restart = Restart::No;

    bool operator==(const ServiceManifest&) const = default;
};

struct Expectation {
    Outcome outcome = Outcome::Success;
    std::vector<std::string> contains;
    bool operator==(const Expectation&) const = default;
};

struct WorkloadManifest {
    std::string id;
    /// `command args…`
    std::vector<std::string> command;
    std::optional<Expectation> expected;
    std::string risk;
    bool operator==(const WorkloadManifest&) const = default;
};

// Both block on the disk, and throw Error with "FILE:LINE:COLUMN: what is wrong".
ServiceManifest loadServiceManifest(const HostPath& directory);
WorkloadManifest loadWorkloadManifest(const HostPath& directory);

} // namespace sandboxd
