#pragma once

#include "daemon/loop/task.hpp"

#include <string_view>

// What the daemon tells systemd. Without systemd, none of these does anything.
namespace sandboxd::service_manager {

void ready();
/// The line that `systemctl status` shows.
void status(std::string_view text);
void stopping();

/// Shows from the loop that the loop still turns, until it is cancelled. Ends at once where no watchdog is set.
Task<> watchdog();

} // namespace sandboxd::service_manager
