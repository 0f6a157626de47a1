#pragma once

#include "daemon/seccomp/filter.hpp"

#include <functional>
#include <map>
#include <string>

namespace sandboxd::test {

/// Runs in a child process, and returns 0 or an errno.
using Probe = std::function<int()>;

/// 0, or the errno of a call that failed.
int errorOf(long result);

struct ProbeReport {
    int result = 0;
    std::map<std::string, int> denials;
};

enum class Listener { Denies, LetsThrough, IsGone };

/// With `program` loaded and no listener. An empty one is not loaded.
int probeUnder(const std::string& program, const Probe& probe);

/// With `filter.observed` loaded, and `serveDenials` on its listener.
ProbeReport observe(const seccomp::Filter& filter, const Probe& probe, Listener listener = Listener::Denies);

} // namespace sandboxd::test
