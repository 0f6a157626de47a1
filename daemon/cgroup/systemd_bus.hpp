#pragma once

#include "daemon/cgroup/limits.hpp"
#include "daemon/loop/task_group.hpp"

#include <functional>
#include <memory>
#include <string>
#include <sys/types.h>
#include <vector>

namespace sandboxd {
class Workers;
}

namespace sandboxd::cgroup {

struct Scope {
    std::string unit;
    std::string description;
    pid_t process = -1;
    Limits limits;
};

/// Calls to the systemd user manager. It connects when it has to, and repeats a call that was cut off because the
/// bus or the manager restarted. Throws Unavailable when there is no manager to reach.
class SystemdBus {
public:
    SystemdBus(Loop& loop, Workers& workers);

    /// Starts a delegated scope around a process, and waits for the job.
    Task<> startScope(const Scope& scope);
    /// Waits for the job. A unit that is gone already is no failure.
    Task<> stopUnit(std::string unit);
    Task<std::vector<std::string>> listUnits(std::string pattern);

    /// Await it before destruction.
    Task<> close();

private:
    struct Answer;
    struct Call;
    struct Connection;
    using Send = std::function<void(Call&)>;

    Task<std::shared_ptr<Connection>> connect();
    Task<Answer> ask(const Send& send);

    Loop& loop_;
    Workers& workers_;
    std::shared_ptr<Connection> connection_;
    TaskGroup readers_;
};

} // namespace sandboxd::cgroup
