#pragma once

#include "daemon/loop/task.hpp"

#include <functional>
#include <string_view>

// What the daemon tells systemd. Without systemd, none of these does anything.
namespace sandboxd::service_manager {

void ready();
/// The line that `systemctl status` shows.
void status(std::string_view text);
void stopping();

/// Feeds the watchdog each time that `work` has got done, until it is cancelled. Ends at once where none is set.
Task<> watchdog(std::function<Task<>()> work);

} // namespace sandboxd::service_manager
