#include "common/policy/policy.hpp"

#include "common/sys/error.hpp"

#include <algorithm>

namespace sandboxd {

std::set<Control> possibleControls(const Policy& policy) {
    const auto all = enumValues<Control>();
    std::set<Control> controls(all.begin(), all.end());
    if (policy.network.mode == NetworkMode::Unrestricted) {
        controls.erase(Control::Network);
    }
    if (!policy.resources.timeoutSeconds) {
        controls.erase(Control::Timeout);
    }
    if (!policy.resources.outputBytes) {
        controls.erase(Control::Output);
    }
    if (policy.syscalls.profile == SyscallProfile::None && policy.syscalls.deny.empty()) {
        controls.erase(Control::Syscalls);
    }
    return controls;
}

std::set<Control> requiredControls(const Policy& policy) {
    return policy.enforcement.requiredControls ? *policy.enforcement.requiredControls : possibleControls(policy);
}

const std::vector<std::string>& capabilityNames() {
    // clang-format off
    static const std::vector<std::string> names{
        "CHOWN", "DAC_OVERRIDE", "DAC_READ_SEARCH", "FOWNER", "FSETID", "KILL", "SETGID", "SETUID", "SETPCAP",
        "LINUX_IMMUTABLE", "NET_BIND_SERVICE", "NET_BROADCAST", "NET_ADMIN", "NET_RAW", "IPC_LOCK", "IPC_OWNER",
        "SYS_MODULE", "SYS_RAWIO", "SYS_CHROOT", "SYS_PTRACE", "SYS_PACCT", "SYS_ADMIN", "SYS_BOOT", "SYS_NICE",
        "SYS_RESOURCE", "SYS_TIME", "SYS_TTY_CONFIG", "MKNOD", "LEASE", "AUDIT_WRITE", "AUDIT_CONTROL", "SETFCAP",
        "MAC_OVERRIDE", "MAC_ADMIN", "SYSLOG", "WAKE_ALARM", "BLOCK_SUSPEND", "AUDIT_READ", "PERFMON", "BPF",
        "CHECKPOINT_RESTORE"};
    // clang-format on
    return names;
}

int capabilityNumber(const std::string& name) {
    const auto& names = capabilityNames();
    const auto found = std::ranges::find(names, name);
    if (found == names.end()) {
        throw Error("there is no capability " + name);
    }
    return static_cast<int>(found - names.begin());
}

std::uint64_t capabilityMask(const std::vector<std::string>& names) {
    std::uint64_t mask = 0;
    for (const std::string& name : names) {
        mask |= std::uint64_t{1} << static_cast<unsigned>(capabilityNumber(name));
    }
    return mask;
}

std::string toString(const CredentialUrl& url) {
    HostRule origin = url.origin;
    if (origin.port == (url.tls ? 443 : 80)) {
        origin.port.reset();
    }
    return (url.tls ? "https://" : "http://") + toString(origin) + url.path;
}

} // namespace sandboxd
