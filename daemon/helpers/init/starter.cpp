// The child shares the init's memory and descriptor table until it calls execve. So the listener that its filter
// yields is the init's at once, and a failure is a plain write to memory: neither needs a call that the filter may
// deny.

#include "daemon/helpers/init/starter.hpp"

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "common/sys/process.hpp"
#include "daemon/helpers/init/descriptor_loan.hpp"
#include "daemon/helpers/init/file_operations.hpp"
#include "daemon/helpers/init/session_leader.hpp"
#include "daemon/helpers/init/shared_value.hpp"

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <memory>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace sandboxd::jail {
namespace {

struct Child {
    const InitSpec& spec;
    const ProcessSpec& process;
    std::vector<char*> arguments;
    std::vector<char*> environment;
    std::uint32_t number = 0;
    const DescriptorLoan& pipes;
    StartOutcome& outcome;
};

bool setLimit(int resource, std::uint64_t value) {
    const rlimit limit{value, value};
    return ::setrlimit(resource, &limit) == 0;
}

long loadFilter(const std::string& bytes, unsigned long flags) {
    const sock_fprog program{.len = static_cast<unsigned short>(bytes.size() / sizeof(sock_filter)),
                             .filter = reinterpret_cast<sock_filter*>(const_cast<char*>(bytes.data()))};
    return ::syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program);
}

bool applyFilter(Child& child) {
    if (child.spec.plainFilter.empty()) {
        return true;
    }
    // Before Linux 5.19 there is no killable wait, and a signal can turn a denial into EINTR.
    for (const unsigned long wait : {SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV, 0UL}) {
        const long listener = loadFilter(child.spec.observedFilter, SECCOMP_FILTER_FLAG_NEW_LISTENER | wait);
        if (listener >= 0) {
            child.outcome.listener.reset(static_cast<int>(listener));
            return true;
        }
    }
    // Under an ancestor's listener there can be no second one. Denials then go unobserved.
    return loadFilter(child.spec.plainFilter, 0) == 0;
}

bool leadGroup(const ProcessSpec& process) {
    if (process.stoppable) {
        return ::setpgid(0, 0) == 0 && ::tcsetpgrp(STDIN_FILENO, ::getpid()) == 0;
    }
    return ::setsid() >= 0 && (!process.terminal || ::ioctl(STDIN_FILENO, TIOCSCTTY, 0) == 0);
}

bool applyLimits(const Confinement& limits, const ProcessSpec& process) {
    sigset_t none;
    ::sigemptyset(&none);
    // A core limit of exactly 1 also stops a dump that the kernel would pipe to the host's collector.
    return leadGroup(process) && ::sigprocmask(SIG_SETMASK, &none, nullptr) == 0 &&
           (setLimit(RLIMIT_CORE, 1) || setLimit(RLIMIT_CORE, 0)) && setLimit(RLIMIT_NOFILE, limits.openFiles) &&
           (!limits.addressSpaceBytes || setLimit(RLIMIT_AS, *limits.addressSpaceBytes));
}

int becomeWorkload(void* argument) {
    Child& child = *static_cast<Child*>(argument);
    child.outcome.pid = ::getpid();
    ::umask(child.process.umask);
    if (::chdir(child.process.directory.string().c_str()) < 0) {
        child.outcome.type = MessageType::NoDirectory;
    } else if (!applyLimits(child.spec.confinement, child.process) ||
               !send(channelDescriptor, MessageType::Starting, child.number) || !child.pipes.place() ||
               !applyFilter(child)) {
        child.outcome.type = MessageType::NotConfined;
    } else {
        // The search takes PATH from here.
        environ = child.environment.data();
        ::execvp(child.arguments.front(), child.arguments.data());
        child.outcome.type = MessageType::NoProgram;
    }
    child.outcome.error = errno;
    ::_exit(EXIT_FAILURE);
}

/// Returns once the child has called execve, or has failed.
pid_t spawnWorkload(Child& child) {
    // execvp copies the arguments onto the stack, for a script with no "#!".
    const std::size_t stackWords = 8192 + 2 * child.arguments.size();
    const auto stack = std::make_unique_for_overwrite<std::max_align_t[]>(stackWords);
    char** const ownEnvironment = environ;
    const pid_t pid =
        ::clone(becomeWorkload, stack.get() + stackWords, CLONE_VM | CLONE_VFORK | CLONE_FILES | SIGCHLD, &child);
    if (pid < 0) {
        child.outcome = {.type = MessageType::NotConfined, .error = errno};
    }
    environ = ownEnvironment;
    return pid;
}

StartOutcome startWorkload(const InitSpec& spec, const ProcessSpec& process, std::uint32_t number,
                           const DescriptorLoan& pipes) {
    const auto spawnInto = [&](StartOutcome& outcome) {
        Child child{spec, process, execArray(process.command), execArray(process.environment), number, pipes, outcome};
        return spawnWorkload(child);
    };
    if (!process.stoppable) {
        StartOutcome outcome;
        spawnInto(outcome);
        return outcome;
    }
    const SharedValue<StartOutcome> shared;
    const pid_t leader = shared.get() == nullptr ? -1 : startSessionLeader([&] { return spawnInto(*shared.get()); });
    // A leader that is gone may have been killed by the workload, which then runs all the same.
    if (leader < 0 && (shared.get() == nullptr || shared.get()->pid < 0)) {
        return {.type = MessageType::NotConfined, .error = errno};
    }
    shared.get()->sessionLeader = leader;
    return std::move(*shared.get());
}

[[noreturn]] void becomeBuiltin(const InitSpec& spec, const ProcessSpec& process) {
    int exitCode = EXIT_FAILURE;
    try {
        checked(::close_range(channelDescriptor, ~0U, 0), "close the init's descriptors");
        ::umask(process.umask);
        if (!applyLimits(spec.confinement, process) ||
            (!spec.plainFilter.empty() && loadFilter(spec.plainFilter, 0) != 0)) {
            throwErrno("take on the sandbox's limits and its filter");
        }
        exitCode = runFileOperation(process.command);
    } catch (const std::exception& error) {
        std::ignore = std::fprintf(stderr, "%s\n", error.what());
    }
    ::_exit(exitCode);
}

} // namespace

Starter::Starter(InitSpec spec)
    : spec_(std::move(spec)),
      oomScore_(openFile("/proc/self/oom_score_adj", O_RDWR)),
      ownOomScore_(readAll(oomScore_.get(), "oom_score_adj")) {}

StartOutcome Starter::start(const ProcessSpec& process, std::uint32_t number, std::vector<Fd> pipes) const {
    // The child inherits this, so that the kernel picks the workload and not us when memory runs out.
    writeAll(oomScore_.get(), "1000", "oom_score_adj");
    StartOutcome outcome = startWorkload(spec_, process, number, DescriptorLoan(process.pipes, std::move(pipes)));
    writeAll(oomScore_.get(), ownOomScore_, "oom_score_adj");
    return outcome;
}

StartOutcome Starter::startBuiltin(const ProcessSpec& process) const {
    const pid_t pid = ::fork();
    if (pid == 0) {
        becomeBuiltin(spec_, process);
    }
    return pid < 0 ? StartOutcome{.type = MessageType::NotConfined, .error = errno} : StartOutcome{.pid = pid};
}

} // namespace sandboxd::jail
