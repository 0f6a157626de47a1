#include "daemon/helpers/spawner/child.hpp"

#include "common/sys/error.hpp"

#include <array>
#include <csignal>
#include <cstddef>
#include <exception>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

namespace sandboxd::jail {

Child::Child(const std::function<void()>& work) : pid_(checked(::fork(), "start a process")) {
    if (pid_ != 0) {
        return;
    }
    try {
        ::prctl(PR_SET_PDEATHSIG, SIGKILL);
        work();
    } catch (...) {
        ::_exit(1); // unwinding any further would end the sandbox
    }
    ::_exit(0);
}

Child::~Child() {
    ::kill(pid_, SIGKILL);
    ::waitpid(pid_, nullptr, 0);
}

void runWithOwnCredentials(const std::function<void()>& work) {
    struct Call {
        const std::function<void()>& work;
        std::exception_ptr failure;
    } call{work, nullptr};
    const auto enter = [](void* argument) {
        auto& [task, failure] = *static_cast<Call*>(argument);
        try {
            task();
        } catch (...) {
            failure = std::current_exception();
        }
        return 0;
    };
    // This process stands still meanwhile, so the two never use the heap at once.
    alignas(std::max_align_t) static std::array<char, 256 << 10> stack;
    const pid_t child =
        checked(::clone(enter, stack.end(), CLONE_VM | CLONE_VFORK | CLONE_FILES | SIGCHLD, &call), "start a process");
    int status = 0;
    checked(TEMP_FAILURE_RETRY(::waitpid(child, &status, 0)), "wait for a process");
    if (call.failure) {
        std::rethrow_exception(call.failure);
    }
    if (status != 0) {
        throw Error("a helper process was killed");
    }
}

} // namespace sandboxd::jail
