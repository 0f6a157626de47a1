#include "tests/daemon/seccomp/filtered_child.hpp"

#include "common/sys/error.hpp"
#include "common/sys/process.hpp"
#include "common/sys/unix_socket.hpp"
#include "daemon/loop/async_fd.hpp"
#include "daemon/loop/run_loop.hpp"
#include "daemon/loop/task_group.hpp"
#include "daemon/seccomp/denials.hpp"
#include "tests/support/command.hpp"

#include <array>
#include <cerrno>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

namespace sandboxd::test {
namespace {

int loadFilter(std::string program, unsigned flags) {
    const sock_fprog header{static_cast<unsigned short>(program.size() / sizeof(sock_filter)),
                            reinterpret_cast<sock_filter*>(program.data())};
    checked(::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "give up new privileges");
    return static_cast<int>(checked(::syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &header), "load a filter"));
}

pid_t startChild(const Probe& body) {
    const pid_t child = checked(::fork(), "fork");
    if (child == 0) {
        ::alarm(patience.count());
        try {
            ::_exit(body());
        } catch (...) {
            ::_exit(255);
        }
    }
    return child;
}

int resultOf(pid_t child) {
    int status = 0;
    checked(::waitpid(child, &status, 0), "wait for a probe");
    return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

} // namespace

int errorOf(long result) {
    return result < 0 ? errno : 0;
}

int probeUnder(const std::string& program, const Probe& probe) {
    return resultOf(startChild([&] {
        if (!program.empty()) {
            loadFilter(program, 0);
        }
        return probe();
    }));
}

ProbeReport observe(const seccomp::Filter& filter, const Probe& probe, Listener listener) {
    auto channel = makeSocketPair(SOCK_STREAM);
    const pid_t child = startChild([&] {
        const std::array descriptors{loadFilter(filter.observed, SECCOMP_FILTER_FLAG_NEW_LISTENER)};
        if (listener != Listener::IsGone) {
            sendWithDescriptors(channel.second.get(), "L", descriptors);
        }
        ::close(descriptors[0]);
        return probe();
    });
    channel.second.reset();
    std::array<char, 1> byte{};
    std::vector<Fd> received;
    receiveWithDescriptors(channel.first.get(), byte, received);
    if (received.empty()) {
        return {.result = resultOf(child)};
    }
    ProbeReport report;
    runLoop([&](Loop& loop) -> Task<> {
        const auto count = [&](std::string_view name) { ++report.denials[std::string(name)]; };
        TaskGroup server(loop);
        server.spawn(
            seccomp::serveDenials(loop, std::move(received[0]), filter, listener == Listener::LetsThrough, count));
        // Some kernels count a process as a user of its filter until it is reaped.
        AsyncFd ended(loop, openPidfd(child));
        co_await ended.readable();
        report.result = resultOf(child);
        const bool leftByItself = co_await finishesWithin(patience, server.join());
        if (!leftByItself) {
            throw Error("serveDenials outlived the filter's last user");
        }
    });
    return report;
}

} // namespace sandboxd::test
