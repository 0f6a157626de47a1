#include "daemon/helpers/isolation.hpp"

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"

#include <array>
#include <fcntl.h>
#include <linux/capability.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace sandboxd::jail {

void enterUserNamespace(int flags, std::uint32_t user, std::uint32_t group) {
    const auto mapping = [](unsigned inside, unsigned outside) {
        return std::to_string(inside) + ' ' + std::to_string(outside) + " 1";
    };
    const std::string users = mapping(user, ::geteuid());
    const std::string groups = mapping(group, ::getegid());
    checked(::unshare(CLONE_NEWUSER | flags), "make a user namespace");
    const Fd self = openFile("/proc/self", O_PATH | O_DIRECTORY);
    writeControlFile(self.get(), "setgroups", "deny");
    writeControlFile(self.get(), "uid_map", users);
    writeControlFile(self.get(), "gid_map", groups);
}

void makeMountsPrivate() {
    checked(::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr), "make the mounts private");
}

void enterRoot(int mount) {
    checked(::fchdir(mount), "enter the root");
    checked(::syscall(SYS_pivot_root, ".", "."), "change the root");
    checked(::umount2(".", MNT_DETACH), "leave the host's root");
    checked(::chdir("/"), "enter the root");
}

void keepOnlyCapabilities(std::uint64_t mask) {
    const auto isKept = [mask](unsigned long capability) { return ((mask >> capability) & 1U) != 0; };
    // The kernel may know capabilities that this program does not, so this goes on until it knows no more.
    unsigned long known = 0;
    while (::prctl(isKept(known) ? PR_CAPBSET_READ : PR_CAPBSET_DROP, known, 0, 0, 0) >= 0) {
        ++known;
    }
    if (errno != EINVAL || known == 0) {
        throwErrno("drop a capability");
    }
    __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
    const auto low = static_cast<std::uint32_t>(mask);
    const auto high = static_cast<std::uint32_t>(mask >> 32U);
    std::array<__user_cap_data_struct, 2> sets{{{low, low, low}, {high, high, high}}};
    checked(::syscall(SYS_capset, &header, sets.data()), "drop the capabilities");
    // Only an ambient capability outlasts execve for a user other than 0.
    for (unsigned long capability = 0; capability < known; ++capability) {
        if (isKept(capability)) {
            checked(::prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, capability, 0, 0), "keep a capability");
        }
    }
    checked(::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "set no_new_privs");
}

} // namespace sandboxd::jail
