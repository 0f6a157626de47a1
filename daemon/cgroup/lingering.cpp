#include "daemon/cgroup/cgroups.hpp"
#include "daemon/cgroup/hierarchy.hpp"

#include <array>
#include <fmt/format.h>
#include <pwd.h>
#include <unistd.h>

namespace sandboxd::cgroup {

Finding lingering() {
    if (!hostRunsSystemd()) {
        return {.name = "lingering", .reason = "systemd does not run here, so nothing starts the daemon at boot"};
    }
    passwd entry{};
    passwd* user = nullptr;
    std::array<char, 4096> strings{};
    ::getpwuid_r(::geteuid(), &entry, strings.data(), strings.size(), &user);
    if (user != nullptr && ::access((HostPath("/var/lib/systemd/linger") / user->pw_name).c_str(), F_OK) == 0) {
        return {.name = "lingering", .works = true, .mechanism = "the systemd user manager runs from boot"};
    }
    return {.name = "lingering",
            .reason = "services stop at your last logout, and do not start at boot",
            .remedy = fmt::format("run: sudo loginctl enable-linger {}",
                                  user != nullptr ? user->pw_name : std::to_string(::geteuid()))};
}

} // namespace sandboxd::cgroup
