// sandboxd-spawner makes one sandbox, and then keeps it.
//
// It builds the root in a user and mount namespace of its own, starts the runtime in the cgroup's `work/`, and waits.
// As long as it lives, so does the cgroup with its counters. When the daemon closes the channel, or dies, it kills
// the sandbox and leaves.

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "daemon/helpers/helper.hpp"
#include "daemon/helpers/spawner/child.hpp"
#include "daemon/helpers/spawner/disk_usage.hpp"
#include "daemon/helpers/spawner/refresh.hpp"
#include "daemon/helpers/spawner/remount.hpp"
#include "daemon/helpers/spawner/root_builder.hpp"
#include "daemon/helpers/spawner/runtimes.hpp"
#include "daemon/helpers/spawner/stage.hpp"
#include "daemon/helpers/spawner/system_root.hpp"

#include <csignal>
#include <fcntl.h>
#include <grp.h>
#include <linux/keyctl.h>
#include <linux/sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

namespace sandboxd::jail {
namespace {

/// Owns the runtime's process and, as their reaper, whatever that leaves.
class Descendants {
public:
    explicit Descendants(pid_t child) : child_(child) {}
    Descendants(const Descendants&) = delete;
    Descendants& operator=(const Descendants&) = delete;
    ~Descendants() {
        ::kill(child_, SIGKILL);
        // bubblewrap's own child waits for a word from it before it learns to die with it.
        ::kill(-child_, SIGKILL);
        while (::wait(nullptr) > 0) {
        }
    }

private:
    pid_t child_;
};

void leaveSessionKeyring() {
    // Any other failure means that keyrings are out of reach for the workload too.
    if (::syscall(SYS_keyctl, KEYCTL_JOIN_SESSION_KEYRING, nullptr) < 0 && errno != ENOSYS && errno != EPERM) {
        throw Error(SystemError(errno, "give the sandbox a keyring of its own").what(),
                    "raise the sysctl kernel.keys.maxkeys, or set syscalls.profile to strict");
    }
}

/// Namespaces are charged to the host's user, so one sandbox could use them up for all. Containers may refuse this.
void boundNamespaces() {
    try {
        for (const char* kind : {"user", "mnt", "pid", "ipc", "uts", "cgroup", "net"}) {
            writeControlFile(AT_FDCWD, std::string("/proc/sys/user/max_") + kind + "_namespaces", "128");
        }
    } catch (const SystemError& error) {
        report(MessageType::Uncapped, 0, error.code());
    }
}

/// The sandbox's own is the one that is left. No capability inside reaches this limit, and it needs no filter.
void denyUserNamespaces() {
    try {
        writeControlFile(AT_FDCWD, "/proc/sys/user/max_user_namespaces", "1");
    } catch (const SystemError& error) {
        throw Error(SystemError(error.code(), "deny the sandbox user namespaces, which this host restricts").what(),
                    "in a container, make /proc/sys writable; or allow them with --set syscalls.allow+=unshare");
    }
}

pid_t launch(const JailSpec& spec, const Fd& bubblewrap, const Fd& init) {
    const Message message = expect(MessageType::Launch);
    clone_args arguments{.flags = static_cast<std::uint64_t>(birthNamespaces(spec.runtime)), .exit_signal = SIGCHLD};
    if (message.descriptors.size() > 1) {
        mountCgroup(message.descriptors[1].get());
        arguments.flags |= CLONE_INTO_CGROUP;
        arguments.cgroup = static_cast<std::uint64_t>(message.descriptors[1].get());
    }
    // Container runtimes often refuse clone3, and only a cgroup needs it.
    const long child = checked(arguments.cgroup != 0 ? ::syscall(SYS_clone3, &arguments, sizeof arguments)
                                                     : ::syscall(SYS_clone, arguments.flags | SIGCHLD, 0, 0, 0, 0),
                               "start the runtime");
    if (child != 0) {
        return static_cast<pid_t>(child);
    }
    checked(::dup2(message.descriptors.at(0).get(), channelDescriptor), "pass the channel on");
    if (spec.runtime == Runtime::Bwrap) {
        checked(::setpgid(0, 0), "make a process group");
        execBubblewrap(spec, bubblewrap.get(), init.get());
    }
    execInit(spec, init.get());
}

pid_t makeSandbox(const JailSpec& spec, bool hasSystemRoot, DiskUsage& usage, OverlayMounts& overlays) {
    ::umask(0);
    std::ignore = ::setgroups(0, nullptr); // only root may
    if (spec.ownKeyring) {
        leaveSessionKeyring();
    }
    const std::vector<Fd> systemTrees = hasSystemRoot ? cloneSystemRoot(spec) : std::vector<Fd>();
    enterStagingNamespaces();
    // These limits are of the namespace just entered, and never the host's.
    boundNamespaces();
    if (spec.denyUserNamespaces) {
        denyUserNamespaces();
    }
    checked(::prctl(PR_SET_CHILD_SUBREAPER, 1), "adopt the sandbox's processes");

    const Fd init = openFile(std::filesystem::read_symlink("/proc/self/exe").replace_filename("sandboxd-init"), O_PATH);
    const Fd bubblewrap = spec.runtime == Runtime::Bwrap ? openFile(spec.bubblewrap, O_PATH) : Fd();
    usage.open(spec);
    overlays = buildRoot(spec, systemTrees);
    report(MessageType::Built);
    return launch(spec, bubblewrap, init);
}

void keepSandbox() {
    // It holds the workspace's lock, which so outlasts every process of the sandbox, even if the daemon is killed.
    const Message order = expect(MessageType::Build);
    const auto spec = readDocument<JailSpec>(order.descriptors.at(0).get());
    Fd laterLock;
    DiskUsage usage;
    OverlayMounts overlays;
    const Descendants sandbox(makeSandbox(spec, order.value != 0, usage, overlays));
    std::optional<Child> measuring;
    std::optional<Child> refreshing;
    // A failure here ends the sandbox.
    while (true) {
        const Message message = nextMessage();
        const auto descriptor = [&](std::size_t index) { return message.descriptors.at(index).get(); };
        if (message.type == MessageType::Measure) {
            measuring.emplace([&] { usage.report(descriptor(0)); });
        } else if (message.type == MessageType::Refresh) {
            refreshing.emplace([&] {
                refreshOverlay(overlays.at(message.subject).get(), readAll(descriptor(1), "directories", SIZE_MAX),
                               descriptor(0));
            });
        } else if (message.type == MessageType::CoverAgain) {
            coverAgain(spec, descriptor(0));
        } else if (message.type == MessageType::Hold) {
            laterLock = duplicate(descriptor(0));
        } else {
            return;
        }
    }
}

} // namespace
} // namespace sandboxd::jail

int main() {
    return sandboxd::jail::runHelper(sandboxd::jail::keepSandbox);
}
