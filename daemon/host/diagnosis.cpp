#include "daemon/host/diagnosis.hpp"

#include "common/sys/apparmor.hpp"
#include "common/sys/installation.hpp"
#include "common/text/text.hpp"

#include <fmt/format.h>

namespace sandboxd {
namespace {

bool isInContainer(HostFiles& files) {
    return files.inspect("/.dockerenv").exists() || files.inspect("/run/.containerenv").exists();
}

/// Any profile that lacks a `userns` rule refuses them, with or without Ubuntu's switch.
bool isEnforcedByAppArmor(HostFiles& files) {
    return files.contents("/proc/self/attr/apparmor/current").ends_with("(enforce)\n");
}

std::string containerOptions(std::string_view appArmorProfile) {
    return fmt::format("--security-opt seccomp=unconfined --security-opt apparmor={} --security-opt "
                       "systempaths=unconfined",
                       appArmorProfile);
}

} // namespace

bool isUserNamespaceSysctlOn(HostFiles& files) {
    return files.contents("/proc/sys/kernel/apparmor_restrict_unprivileged_userns") == "1\n";
}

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
    if (isUserNamespaceSysctlOn(files) && isInContainer(files)) {
        return finding("AppArmor on the container's host restricts user namespaces",
                       "on the host, load the profile sandboxd-container from docs/ci-and-containers.md, and start the "
                       "container with: " +
                           containerOptions("sandboxd-container"));
    }
    if ((isUserNamespaceSysctlOn(files) || isEnforcedByAppArmor(files)) && !isInContainer(files)) {
        const std::vector<std::string> load{installation::program("sandboxctl"), "apparmor", "load"};
        return finding(apparmor::profileMissing, "run this once (it uses sudo): " + shellWords(load));
    }
    if (mentions("Function not implemented")) {
        return finding("a system call that sandboxd needs is missing", "use Linux 5.14 or later");
    }
    if (mentions("mount proc")) {
        return finding("a fresh /proc is refused, as it is in most containers",
                       "start the container with: --security-opt systempaths=unconfined");
    }
    return finding("no sandbox can be made", "in a container, start it with: " + containerOptions("unconfined"));
}

Finding missingBubblewrap() {
    return {.name = nameOf(Runtime::Bwrap),
            .reason = "bubblewrap is not installed, or not in the daemon's PATH; only --runtime bwrap needs it",
            .remedy = "sudo apt install bubblewrap"};
}

} // namespace sandboxd
