#include "daemon/launch/confirm.hpp"

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "common/sys/mount_table.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <fstream>
#include <map>
#include <set>
#include <sys/statvfs.h>

namespace sandboxd {
namespace {

void requireConfirmed(bool holds, std::string_view what) {
    if (!holds) {
        throw Error(fmt::format("the runtime did not give the sandbox {}", what), "see: sandboxctl doctor");
    }
}

/// The number after `name` in a file of /proc.
std::uint64_t procField(const std::string& text, const std::string& name, int base) {
    const std::size_t at = text.find('\n' + name + ":\t");
    if (at == std::string::npos) {
        throw Error("the kernel does not report the sandbox's " + name);
    }
    return std::stoull(text.substr(at + name.size() + 3, 24), nullptr, base);
}

std::map<std::string, std::string> namespacesOf(const HostPath& process) {
    const Fd directory = openFile(process / "ns", O_PATH | O_DIRECTORY);
    std::map<std::string, std::string> links;
    for (const char* name : {"user", "mnt", "pid", "ipc", "uts", "cgroup", "net"}) {
        links.emplace(name, readLink(directory.get(), name));
    }
    return links;
}

void confirmNamespaces(const HostPath& process, const JailSpec& spec) {
    static const auto daemons = namespacesOf("/proc/self");
    for (const auto& [name, link] : namespacesOf(process)) {
        requireConfirmed(link != daemons.at(name) || (name == "net" && !spec.ownNetwork),
                         "its own " + name + " namespace");
    }
}

void confirmRoot(const HostPath& process) {
    const Fd root = openFile(process / "root", O_PATH | O_DIRECTORY);
    struct statvfs mount{};
    checked(::fstatvfs(root.get(), &mount), "examine the sandbox's root");
    requireConfirmed((mount.f_flag & ST_RDONLY) != 0 &&
                         statOf(root.get()).st_dev != statOf(openFile("/", O_PATH).get()).st_dev,
                     "a read-only root of its own");
}

void confirmPrivileges(const HostPath& process, const JailSpec& spec) {
    const std::string status = readFile(process / "status");
    requireConfirmed(procField(status, "NoNewPrivs", 10) == 1, "no_new_privs");
    requireConfirmed(std::stoull(readFile(process / "uid_map")) == spec.user &&
                         std::stoull(readFile(process / "gid_map")) == spec.group,
                     "its user and group");
    if (spec.runtime != Runtime::Unshare) {
        requireConfirmed(procField(status, "CapPrm", 16) == spec.capabilityMask,
                         "exactly the capabilities of its policy");
    }
}

/// Ubuntu 25.04 puts what bubblewrap starts under a profile that denies the use of every capability.
void confirmCapabilitiesAreUsable(const HostPath& process, const JailSpec& spec) {
    if (spec.runtime != Runtime::Bwrap || spec.capabilityMask == 0) {
        return;
    }
    std::string label;
    std::getline(std::ifstream(process / "attr/apparmor/current"), label); // stays empty without AppArmor
    if (label.find("unpriv_bwrap") != std::string::npos) {
        throw Error("process.capabilities cannot be applied: this host's AppArmor profile for bubblewrap denies them",
                    "use --runtime native");
    }
}

} // namespace

pid_t pidOf(int pidfd) {
    return static_cast<pid_t>(procField(readFile("/proc/self/fdinfo/" + std::to_string(pidfd)), "Pid", 10));
}

void confirmIsolation(pid_t init, const JailSpec& spec) {
    const HostPath process = "/proc/" + std::to_string(init);
    confirmPrivileges(process, spec);
    confirmCapabilitiesAreUsable(process, spec);
    confirmNamespaces(process, spec);
    confirmRoot(process);
}

void confirmMounted(pid_t init, const std::vector<SandboxPath>& paths) {
    std::set<std::string> mounted;
    for (const MountEntry& mount : mountsSeenBy("/proc/" + std::to_string(init))) {
        mounted.insert(mount.path.native());
    }
    for (const SandboxPath& path : paths) {
        if (!mounted.contains(path.string())) {
            throw Error(path.string() + " was replaced on the host while the sandbox was being made", "try again");
        }
    }
}

} // namespace sandboxd
