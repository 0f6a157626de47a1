#pragma once

#include "common/sys/fd.hpp"

#include <csignal>

namespace sandboxd::client {

/// While it lives, signals that would end or stop this process are read from a descriptor instead.
/// Those that the caller ignores, as under nohup, stay ignored. Threads must be started after it.
class SignalQueue {
public:
    SignalQueue();
    SignalQueue(const SignalQueue&) = delete;
    SignalQueue& operator=(const SignalQueue&) = delete;
    ~SignalQueue();

    [[nodiscard]] int fd() const { return fd_.get(); }
    [[nodiscard]] int take() const;

private:
    sigset_t previous_{};
    Fd fd_;
};

/// Dies of the signal, or stops until continued, as if it had never been caught.
void takeDefaultAction(int signal);

} // namespace sandboxd::client
