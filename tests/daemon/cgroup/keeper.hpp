#pragma once

#include "common/sys/fd.hpp"
#include "daemon/cgroup/cgroup.hpp"

#include <string>

namespace sandboxd::test {

/// A child that does what the spawner does: it waits in a user namespace of its own, and starts a workload with
/// CLONE_INTO_CGROUP.
class Keeper {
public:
    Keeper();
    Keeper(const Keeper&) = delete;
    Keeper& operator=(const Keeper&) = delete;
    ~Keeper() { end(); }

    [[nodiscard]] pid_t pid() const { return pid_; }
    /// Starts a shell script in `work/`.
    pid_t start(const cgroup::Cgroup& cgroup, const std::string& script);
    /// The exit code of what was started, or 128+N for signal N.
    int wait();
    int run(const cgroup::Cgroup& cgroup, const std::string& script);
    void end();

private:
    int receive();

    pid_t pid_ = -1;
    Fd channel_;
};

} // namespace sandboxd::test
