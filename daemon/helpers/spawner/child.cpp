#include "daemon/helpers/spawner/child.hpp"

#include "common/sys/error.hpp"

#include <csignal>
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

} // namespace sandboxd::jail
