#include "daemon/rpc/service_manager.hpp"

#include "common/text/text.hpp"
#include "daemon/loop/waiting.hpp"

#include <cstdint>
#include <systemd/sd-daemon.h>

namespace sandboxd::service_manager {

void ready() {
    ::sd_notify(0, "READY=1");
}

void status(std::string_view text) {
    // A line feed would start another assignment.
    ::sd_notify(0, ("STATUS=" + printable(text)).c_str());
}

void stopping() {
    ::sd_notify(0, "STOPPING=1");
}

Task<> watchdog(std::function<Task<>()> work) {
    std::uint64_t limit = 0;
    if (::sd_watchdog_enabled(0, &limit) <= 0) {
        co_return;
    }
    const std::chrono::microseconds period(limit / 3);
    while (true) {
        ::sd_notify(0, "WATCHDOG=1");
        co_await sleepFor(period);
        co_await work();
    }
}

} // namespace sandboxd::service_manager
