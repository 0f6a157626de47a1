#include "tests/daemon/cgroup/keeper.hpp"

#include "common/sys/error.hpp"
#include "common/sys/unix_socket.hpp"

#include <array>
#include <csignal>
#include <linux/sched.h>
#include <sched.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

namespace sandboxd::test {
namespace {

[[noreturn]] void keep(int channel) {
    ::dup2(channel, 3);
    ::close_range(4, ~0U, 0);
    ::unshare(CLONE_NEWUSER);
    while (true) {
        std::array<char, 1024> script{};
        std::vector<Fd> work;
        if (receiveWithDescriptors(3, script, work).value_or(0) == 0) {
            ::_exit(0);
        }
        clone_args arguments{
            .flags = CLONE_INTO_CGROUP, .exit_signal = SIGCHLD, .cgroup = static_cast<unsigned>(work.front().get())};
        const auto child = static_cast<int>(::syscall(SYS_clone3, &arguments, sizeof arguments));
        if (child == 0) {
            ::close(3);
            ::execl("/bin/sh", "sh", "-c", script.data(), nullptr);
            ::_exit(127);
        }
        ::send(3, &child, sizeof child, 0);
        int status = 0;
        ::waitpid(child, &status, 0);
        const int code = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
        ::send(3, &code, sizeof code, 0);
    }
}

} // namespace

Keeper::Keeper() {
    auto [ours, theirs] = makeSocketPair(SOCK_SEQPACKET);
    pid_ = checked(::fork(), "start a keeper");
    if (pid_ == 0) {
        keep(theirs.get());
    }
    channel_ = std::move(ours);
}

pid_t Keeper::start(const cgroup::Cgroup& cgroup, const std::string& script) {
    sendWithDescriptors(channel_.get(), script, std::array{cgroup.workDirectory()});
    const pid_t child = receive();
    if (child < 0) {
        throw Error("the keeper could not start a process in work/");
    }
    return child;
}

int Keeper::wait() {
    return receive();
}

int Keeper::run(const cgroup::Cgroup& cgroup, const std::string& script) {
    start(cgroup, script);
    return wait();
}

void Keeper::end() {
    if (channel_) {
        channel_.reset();
        ::kill(pid_, SIGKILL);
        ::waitpid(pid_, nullptr, 0);
    }
}

int Keeper::receive() {
    int number = 0;
    if (TEMP_FAILURE_RETRY(::recv(channel_.get(), &number, sizeof number, 0)) != sizeof number) {
        throw Error("the keeper is gone");
    }
    return number;
}

} // namespace sandboxd::test
