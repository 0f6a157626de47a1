#include "daemon/helpers/spawner/runtimes.hpp"

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "common/sys/process.hpp"
#include "daemon/helpers/isolation.hpp"
#include "daemon/helpers/mount_calls.hpp"
#include "daemon/helpers/spawner/stage.hpp"

#include <cstring>
#include <fcntl.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

namespace sandboxd::jail {
namespace {

[[noreturn]] void execDescriptor(int program, const std::vector<std::string>& command) {
    ::fexecve(program, execArray(command).data(), execArray({}).data());
    throwErrno("run", command.front());
}

/// The kernel's settings obey the real uid, which may be 0.
bool canChangeKernelSettings() {
    return ::access("/proc/sys/kernel/core_pattern", W_OK) == 0;
}

/// Covering a part of /proc keeps a nested sandbox from mounting its own, so it is done only where it must be.
void mountProc(bool covered) {
    const std::string proc = std::string(stagedRoot) + "/proc";
    attach(newFileSystem("proc", {}, writableMount | MOUNT_ATTR_NOEXEC).get(), openFile(proc, O_PATH).get());
    for (const char* name : {"/sys", "/sysrq-trigger", "/irq", "/bus"}) {
        if (const Fd part(covered ? ::open((proc + name).c_str(), O_PATH | O_CLOEXEC) : -1); part) {
            attach(copyTree(part.get(), readOnlyMount).get(), part.get());
        }
    }
}

void raiseLoopback() {
    const Fd socket(checked(::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), "make a socket"));
    ifreq request{};
    std::memcpy(request.ifr_name, "lo", sizeof "lo");
    request.ifr_flags = IFF_UP;
    checked(::ioctl(socket.get(), SIOCSIFFLAGS, &request), "bring up the loopback interface");
}

} // namespace

int birthNamespaces(Runtime runtime) {
    return runtime == Runtime::Bwrap ? 0 : CLONE_NEWPID | CLONE_NEWNS;
}

void execBubblewrap(const JailSpec& spec, int bubblewrap, int init) {
    std::vector<std::string> command{"bwrap"};
    const auto add = [&](std::initializer_list<std::string> words) { command.insert(command.end(), words); };
    add({"--unshare-user", "--unshare-pid", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup"});
    if (spec.ownNetwork) {
        add({"--unshare-net"});
    }
    add({"--uid", std::to_string(spec.user), "--gid", std::to_string(spec.group), "--hostname", sandboxHostName});
    add({"--cap-drop", "ALL"});
    for (const std::string& capability : spec.capabilities) {
        add({"--cap-add", "CAP_" + capability});
    }
    // Each staged mount is nodev already, but for the allowed devices.
    add({"--dev-bind", stagedRoot, "/", "--proc", "/proc", "--chdir", "/"});
    if (canChangeKernelSettings()) {
        add({"--ro-bind", "/proc/sys", "/proc/sys"});
    }
    // The init is run by descriptor, so it is in no sandbox's tree.
    checked(::fcntl(init, F_SETFD, 0), "pass the init on");
    add({"--new-session", "--die-with-parent", "--as-pid-1", "--", procPath(init)});
    execDescriptor(bubblewrap, command);
}

void execInit(const JailSpec& spec, int init) {
    const bool keepsAll = spec.runtime == Runtime::Unshare;
    mountProc(keepsAll || canChangeKernelSettings());
    enterRoot(openFile(stagedRoot, O_PATH | O_DIRECTORY).get());
    // Only now, so that the mounts above are locked against the root user of this namespace.
    enterUserNamespace(CLONE_NEWNS | CLONE_NEWIPC | CLONE_NEWUTS | CLONE_NEWCGROUP |
                           (spec.ownNetwork ? CLONE_NEWNET : 0),
                       spec.user, spec.group);
    if (spec.ownNetwork) {
        raiseLoopback();
    }
    checked(::sethostname(sandboxHostName, std::strlen(sandboxHostName)), "set the host name");
    checked(::setsid(), "start a session");
    if (keepsAll) {
        checked(::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "set no_new_privs");
    } else {
        keepOnlyCapabilities(spec.capabilityMask);
    }
    execDescriptor(init, {"sandboxd-init"});
}

} // namespace sandboxd::jail
