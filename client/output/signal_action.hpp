#pragma once

#include <csignal>

namespace sandboxd::client {

/// Sets what a signal does while this lives. One that the caller ignores, as under nohup, stays ignored.
class SignalAction {
public:
    SignalAction(int signal, void (*handler)(int)) : signal_(signal), previous_(std::signal(signal, SIG_IGN)) {
        if (previous_ != SIG_IGN) {
            std::signal(signal, handler);
        }
    }
    SignalAction(const SignalAction&) = delete;
    SignalAction& operator=(const SignalAction&) = delete;
    ~SignalAction() { std::signal(signal_, previous_); }

private:
    int signal_;
    void (*previous_)(int);
};

} // namespace sandboxd::client
