#pragma once

#include <cstdint>
#include <optional>

namespace sandboxd::cgroup {

/// What `work/` gets, exactly. A limit is absent when its controller is.
struct Limits {
    std::optional<std::uint64_t> memoryBytes;
    /// Our helpers in `work/` are already counted in.
    std::optional<std::uint64_t> tasks;
    std::optional<double> cpus;
};

/// Enables in `parent` the controllers that `limits` needs, sets each limit on its child `work`, and reads it back.
void applyLimits(int parent, int work, const Limits& limits);

} // namespace sandboxd::cgroup
