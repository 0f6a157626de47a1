#pragma once

#include "daemon/cgroup/cgroup.hpp"
#include "daemon/cgroup/unavailable.hpp"

#include <memory>
#include <string>

namespace sandboxd {
class Workers;
}

namespace sandboxd::cgroup {

struct Request {
    pid_t keeper = -1;
    /// Starts with the backend's prefix.
    std::string name;
    std::string description;
    Limits limits;
};

/// A place for the sandboxes' cgroups. It looks after those whose names start with its prefix.
class Backend {
public:
    virtual ~Backend() = default;

    /// For "memory.max in …".
    [[nodiscard]] virtual std::string place() const = 0;
    [[nodiscard]] virtual Owner owner() const = 0;
    /// Why its cgroups lack this controller.
    [[nodiscard]] virtual Unavailable missing(const std::string& controller) const = 0;

    /// Makes it ready, and ends what an earlier daemon left. Throws Unavailable where it cannot serve.
    virtual Task<> open() = 0;
    /// The directory for one sandbox's `keeper/` and `work/`.
    virtual Task<HostPath> allot(const Request& request) = 0;
    virtual Task<> close() = 0;
};

/// Transient scopes of the systemd user manager.
std::unique_ptr<Backend> makeScopes(Loop& loop, Workers& workers, std::string prefix);

/// Children of the daemon's own cgroup, where that was delegated to it.
std::unique_ptr<Backend> makeSubtree(Loop& loop, Workers& workers, std::string prefix);

} // namespace sandboxd::cgroup
