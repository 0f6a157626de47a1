#include "daemon/seccomp/denials.hpp"

#include "common/sys/error.hpp"
#include "daemon/loop/async_fd.hpp"
#include "daemon/seccomp/syscall_table.hpp"

#include <cerrno>
#include <cstdio>
#include <fcntl.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <span>
#include <sys/ioctl.h>
#include <unistd.h>

namespace sandboxd::seccomp {
namespace {

constexpr int denialsPerTurn = 32;
constexpr std::uint32_t x32Bit = 0x40000000;

struct Denial {
    std::string_view name;
    bool mayPass = false;
};

Denial identify(const seccomp_data& call, const Rules& rules) {
    const auto number = static_cast<std::uint32_t>(call.nr);
    if (call.arch != nativeArchitecture() || (number & x32Bit) != 0) {
        return {otherAbis};
    }
    if (number >= syscallNames().size()) {
        return {unknownSyscall};
    }
    const std::string_view name = syscallNames()[number];
    const auto applies = [&](const ArgumentRule& rule) {
        return rule.syscall == name && rule.matches(static_cast<std::uint32_t>(std::span(call.args)[rule.argument]));
    };
    for (const ArgumentRule& rule : alwaysClosed()) {
        if (applies(rule)) {
            return {rule.words};
        }
    }
    for (const ArgumentRule* rule : rules.argumentRules) {
        if (applies(*rule)) {
            return {rule->words, true};
        }
    }
    return {name, true};
}

/// False if the calling thread was interrupted or killed meanwhile.
bool askListener(int listener, unsigned long request, void* argument) {
    if (TEMP_FAILURE_RETRY(::ioctl(listener, request, argument)) == 0) {
        return true;
    }
    if (errno != ENOENT) {
        throwErrno("answer a denied system call");
    }
    return false;
}

std::vector<RenameCall> movesOf(const seccomp_notif& request, std::string_view name) {
    const std::span arguments(request.data.args);
    const auto thread = static_cast<pid_t>(request.pid);
    if (name == "rename") {
        return {{{thread, AT_FDCWD, arguments[0]}, {thread, AT_FDCWD, arguments[1]}}};
    }
    const RenameCall call{{thread, static_cast<int>(arguments[0]), arguments[1]},
                          {thread, static_cast<int>(arguments[2]), arguments[3]},
                          name == "renameat2" ? static_cast<unsigned>(arguments[4]) : 0};
    return (call.flags & RENAME_EXCHANGE) == 0 ? std::vector{call}
                                               : std::vector{call, {call.to, call.from, call.flags}};
}

/// Gives the errno with which the call fails, or 0 if it goes on.
Task<int> runHooks(const CallHooks& hooks, const seccomp_notif& request, std::string_view name) {
    if (isRename(name) && hooks.beforeRename) {
        const std::vector<RenameCall> moves = movesOf(request, name);
        for (const RenameCall& move : moves) {
            co_await hooks.beforeRename(move);
        }
    } else if (isSocketCall(name) && hooks.beforeSocketCall) {
        const std::span arguments(request.data.args);
        const SocketCall call{static_cast<pid_t>(request.pid), name == "bind", arguments[1],
                              static_cast<std::uint32_t>(arguments[2])};
        const bool goesOn = co_await hooks.beforeSocketCall(call);
        co_return goesOn ? 0 : ECONNREFUSED;
    }
    co_return 0;
}

short pendingEvents(int listener) {
    pollfd state{.fd = listener, .events = POLLIN};
    checked(TEMP_FAILURE_RETRY(::poll(&state, 1, 0)), "look for denied system calls");
    return state.revents;
}

} // namespace

Task<> serveDenials(Loop& loop, Fd listener, const Filter& filter, bool letThrough,
                    std::function<void(std::string_view name)> onDenial, CallHooks hooks) {
    AsyncFd watched(loop, std::move(listener));
    while (true) {
        // Each wait arms the descriptor anew, so what a turn left behind wakes it again.
        co_await watched.readable();
        for (int served = 0; served < denialsPerTurn; ++served) {
            // Receiving ignores O_NONBLOCK. After POLLIN it does not block: for a withdrawn call it fails.
            const short events = pendingEvents(watched.get());
            if ((events & POLLHUP) != 0) {
                co_return;
            }
            if ((events & POLLIN) == 0) {
                break;
            }
            seccomp_notif request{};
            if (!askListener(watched.get(), SECCOMP_IOCTL_NOTIF_RECV, &request)) {
                continue;
            }
            const Denial denial = identify(request.data, filter.rules);
            seccomp_notif_resp response{.id = request.id};
            const bool allowed =
                (isRename(denial.name) || isSocketCall(denial.name)) && !filter.rules.denies(denial.name);
            if (allowed) {
                response.error = -co_await runHooks(hooks, request, denial.name);
            } else if (!letThrough || !denial.mayPass) {
                response.error = -EPERM;
            }
            response.flags = response.error == 0 ? SECCOMP_USER_NOTIF_FLAG_CONTINUE : 0;
            // An interrupted call is made again, and is counted then.
            if (askListener(watched.get(), SECCOMP_IOCTL_NOTIF_SEND, &response) && !allowed) {
                onDenial(denial.name);
            }
        }
    }
}

} // namespace sandboxd::seccomp
