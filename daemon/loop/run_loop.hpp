#pragma once

#include "daemon/loop/task.hpp"

#include <functional>

namespace sandboxd {

/// Makes a loop, runs `main` on it to its end, and lets its exception out. SIGPIPE is ignored from here on.
void runLoop(const std::function<Task<>(Loop&)>& main);

/// Ends when SIGTERM, SIGINT or SIGHUP arrives. Later ones are ignored.
Task<> stopSignal();

} // namespace sandboxd
