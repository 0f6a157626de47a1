#include "daemon/host/diagnosis.hpp"

#include "common/sys/installation.hpp"

#include <fmt/format.h>

namespace sandboxd {

Finding diagnoseRuntime(Runtime runtime, const std::string& failure, HostFiles& files) {
    const auto finding = [&](std::string_view cause, std::string remedy) {
        return Finding{
            .name = nameOf(runtime), .reason = fmt::format("{} ({})", cause, failure), .remedy = std::move(remedy)};
    };
    const auto sysctl = [&](const char* name) { return files.contents(HostPath("/proc/sys") / name); };
    const auto mentions = [&](const char* text) { return failure.find(text) != std::string::npos; };

    if (mentions("Unknown option")) {
        return finding("this bubblewrap is too old", "upgrade it: sudo apt install bubblewrap");
    }
    if (mentions("Too many open files")) {
        return finding("the daemon is out of descriptors", "start it under a higher `ulimit -Hn`, or LimitNOFILE");
    }
    if (mentions("libexec/sandboxd")) {
        return finding("sandboxd is not installed whole", "install it again");
    }
    if (sysctl("user/max_user_namespaces") == "0\n") {
        return finding("user namespaces are turned off", "sudo sysctl -w user.max_user_namespaces=16384");
    }
    if (sysctl("kernel/unprivileged_userns_clone") == "0\n") {
        return finding("user namespaces are turned off for ordinary users",
                       "sudo sysctl -w kernel.unprivileged_userns_clone=1");
    }
    if (sysctl("kernel/apparmor_restrict_unprivileged_userns") == "1\n") {
        return finding("AppArmor restricts user namespaces",
                       fmt::format("sudo install -m 644 {} /etc/apparmor.d/sandboxd && sudo apparmor_parser -r "
                                   "/etc/apparmor.d/sandboxd",
                                   (installation::prefix() / "share/sandboxd/apparmor/sandboxd").native()));
    }
    if (mentions("Function not implemented")) {
        return finding("a system call that sandboxd needs is missing", "use Linux 5.14 or later");
    }
    if (mentions("mount proc")) {
        return finding("a fresh /proc is refused, as it is in most containers",
                       "start the container with: --security-opt systempaths=unconfined");
    }
    return finding("no sandbox can be made",
                   "in a container, start it with: --security-opt seccomp=unconfined --security-opt "
                   "apparmor=unconfined --security-opt systempaths=unconfined");
}

Finding missingBubblewrap() {
    return {.name = nameOf(Runtime::Bwrap),
            .reason = "bubblewrap is not installed, or not in the daemon's PATH; only --runtime bwrap needs it",
            .remedy = "sudo apt install bubblewrap"};
}

} // namespace sandboxd
