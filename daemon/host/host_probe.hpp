#pragma once

#include "daemon/launch/jail.hpp"

namespace sandboxd {

/// What this host can enforce, found by trying it.
class HostProbe {
public:
    explicit HostProbe(LaunchContext context);

    /// The last probe's findings, or a new one's if those are older than `maxAge`.
    Task<std::shared_ptr<const HostAbilities>> abilities(Clock::duration maxAge = Clock::duration::max());
    /// Await it before destruction.
    Task<> stop() { return probing_.join(); }

private:
    Task<> probe();
    Task<Finding> tryRuntime(Runtime runtime, HostPath bubblewrap);

    LaunchContext context_;
    std::shared_ptr<const HostAbilities> known_;
    Clock::time_point probed_;
    TaskGroup probing_;
};

} // namespace sandboxd
