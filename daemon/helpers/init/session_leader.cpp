#include "daemon/helpers/init/session_leader.hpp"

#include "daemon/helpers/init/shared_value.hpp"

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstddef>
#include <cstdlib>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>
#include <vector>

namespace sandboxd::jail {
namespace {

struct LeaderStart {
    const std::function<pid_t()>& startChild;
    std::atomic<bool>& done;
};

void stopSelf() {
    ::kill(::getpid(), SIGSTOP);
}

int leadSession(void* argument) {
    const auto& [startChild, done] = *static_cast<LeaderStart*>(argument);
    sigset_t all;
    ::sigfillset(&all);
    if (::sigprocmask(SIG_SETMASK, &all, nullptr) < 0 || ::setsid() < 0 || ::ioctl(STDIN_FILENO, TIOCSCTTY, 0) < 0) {
        ::_exit(errno);
    }
    ::prctl(PR_SET_NAME, "sandboxd-tty");
    const pid_t child = startChild();
    if (::close_range(0, ~0U, CLOSE_RANGE_UNSHARE) < 0) {
        ::_exit(errno);
    }
    done = true;
    stopSelf();
    siginfo_t change{};
    while (child > 0 && ::waitid(P_PID, static_cast<id_t>(child), &change, WEXITED | WSTOPPED | WNOWAIT) == 0 &&
           change.si_code == CLD_STOPPED) {
        ::waitid(P_PID, static_cast<id_t>(child), &change, WSTOPPED | WNOHANG);
        stopSelf();
    }
    ::_exit(EXIT_SUCCESS);
}

} // namespace

pid_t startSessionLeader(const std::function<pid_t()>& startChild) {
    const SharedValue<std::atomic<bool>> done;
    if (done.get() == nullptr) {
        return -1;
    }
    LeaderStart start{startChild, *done.get()};
    std::vector<std::max_align_t> stack(4096);
    const pid_t leader = ::clone(leadSession, stack.data() + stack.size(), CLONE_FILES | SIGCHLD, &start);
    // A workload can stop the leader early, so a stop alone proves nothing.
    for (int status = 0; leader > 0 && TEMP_FAILURE_RETRY(::waitpid(leader, &status, WUNTRACED)) == leader;) {
        if (!WIFSTOPPED(status)) {
            errno = WIFEXITED(status) ? WEXITSTATUS(status) : ESRCH;
            break;
        }
        const bool wasDone = *done.get();
        ::kill(leader, SIGCONT);
        if (wasDone) {
            return leader;
        }
    }
    return -1;
}

} // namespace sandboxd::jail
