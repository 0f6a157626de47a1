#include "client/streams/signals.hpp"

#include "common/sys/error.hpp"

#include <sys/signalfd.h>
#include <unistd.h>

namespace sandboxd::client {

SignalQueue::SignalQueue() {
    sigset_t caught;
    ::sigemptyset(&caught);
    for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGTSTP, SIGCONT, SIGWINCH, SIGALRM,
                             SIGVTALRM, SIGPROF, SIGXCPU, SIGABRT, SIGIO, SIGPWR}) {
        struct sigaction action{};
        if (::sigaction(signal, nullptr, &action) == 0 && action.sa_handler != SIG_IGN) {
            ::sigaddset(&caught, signal);
        }
    }
    fd_.reset(checked(::signalfd(-1, &caught, SFD_CLOEXEC), "watch for signals"));
    // With these blocked, the read or the write fails instead.
    ::sigaddset(&caught, SIGTTIN);
    ::sigaddset(&caught, SIGXFSZ);
    ::pthread_sigmask(SIG_BLOCK, &caught, &previous_);
}

SignalQueue::~SignalQueue() {
    ::pthread_sigmask(SIG_SETMASK, &previous_, nullptr);
}

int SignalQueue::take() const {
    signalfd_siginfo info{};
    checked(TEMP_FAILURE_RETRY(::read(fd_.get(), &info, sizeof info)), "read a signal");
    return static_cast<int>(info.ssi_signo);
}

void takeDefaultAction(int signal) {
    sigset_t only;
    sigset_t previous;
    ::sigemptyset(&only);
    ::sigaddset(&only, signal);
    ::raise(signal);
    ::pthread_sigmask(SIG_UNBLOCK, &only, &previous);
    ::pthread_sigmask(SIG_SETMASK, &previous, nullptr);
}

} // namespace sandboxd::client
