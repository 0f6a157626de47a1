#include "daemon/seccomp/profiles.hpp"

#include <linux/seccomp.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

// docs/syscalls.md shows these tables, and a test holds it against them.
namespace sandboxd::seccomp {

const std::vector<Group>& groups() {
    using enum SyscallProfile;
    using enum ArgumentRule::Test;
    // CLONE_NEWTIME is not here because clone uses that bit for the exit signal.
    constexpr std::uint32_t newNamespaces =
        CLONE_NEWNS | CLONE_NEWCGROUP | CLONE_NEWUTS | CLONE_NEWIPC | CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWNET;
    static const std::vector<std::uint32_t> usualFamilies{AF_UNIX, AF_INET, AF_INET6, AF_NETLINK};
    static const std::vector<Group> all{
        {Default,
         "mounts",
         "With a user namespace of its own, a workload could reach the kernel's file system drivers",
         {"mount", "umount2", "pivot_root", "mount_setattr", "move_mount", "open_tree", "open_tree_attr", "fsopen",
          "fsconfig", "fsmount", "fspick"}},
        {Default,
         "file handles",
         "A handle opens a file without a path, and so past the sandbox's mounts",
         {"open_by_handle_at"}},
        {Default,
         "kernel code",
         "These load or replace code in the kernel",
         {"init_module", "finit_module", "delete_module", "kexec_load", "kexec_file_load", "bpf"}},
        {Default,
         "the machine",
         "Power, swap, accounting, quotas, the kernel's log and I/O ports belong to the host",
         {"reboot", "swapon", "swapoff", "acct", "quotactl", "quotactl_fd", "syslog", "vhangup", "iopl", "ioperm"}},
        {Default, "the clock", "The time of day is shared with the host", {"settimeofday", "clock_settime"}},
        {Default,
         "tracing",
         "These read or steer other processes, or watch the kernel",
         {"ptrace", "process_vm_readv", "process_vm_writev", "pidfd_getfd", "perf_event_open", "fanotify_init"}},
        {Default,
         "obsolete calls",
         "No current program needs these old ways to administer the kernel",
         {"uselib", "_sysctl", "create_module", "query_module", "get_kernel_syms", "nfsservctl", "lookup_dcookie"}},
        {Strict,
         "namespaces",
         "A new user namespace gives capabilities over kernel code that is otherwise root's alone",
         {"unshare", "setns"},
         {{"clone", "clone(new namespaces)", 0, HasAnyBitOf, {newNamespaces}}}},
        {Strict,
         "io_uring",
         "It is a large part of the kernel, and what is done through a ring passes no filter",
         {"io_uring_setup", "io_uring_enter", "io_uring_register"}},
        {Strict,
         "keyrings",
         "The kernel's keys and their quota are shared with the host's user",
         {"add_key", "request_key", "keyctl"}},
        {Strict,
         "userfaultfd",
         "It can halt the kernel in the middle of a copy, which makes a race easy to win",
         {"userfaultfd"}},
        {Strict,
         "socket families",
         "All but Unix, IPv4, IPv6 and netlink: they load little-used modules, and vsock ignores network namespaces",
         {},
         {{"socket", "socket(rare families)", 0, IsNoneOf, usualFamilies},
          {"socketpair", "socketpair(rare families)", 0, IsNoneOf, usualFamilies}}},
    };
    return all;
}

const std::vector<ArgumentRule>& alwaysClosed() {
    using enum ArgumentRule::Test;
    static const std::vector<ArgumentRule> all{
        {"ioctl", "ioctl(TIOCSTI)", 1, IsOneOf, {TIOCSTI}},
        {"ioctl", "ioctl(TIOCLINUX)", 1, IsOneOf, {TIOCLINUX}},
        // Once our listener is gone, one of the workload's own could let denied calls through.
        {"seccomp", "seccomp(new listener)", 1, HasAnyBitOf, {SECCOMP_FILTER_FLAG_NEW_LISTENER}},
    };
    return all;
}

} // namespace sandboxd::seccomp
