// sandboxd-init is process 1 of a sandbox.
//
// It starts a process only on an explicit message, reports true exit statuses, and hands out sockets of the sandbox's
// network. It ends only when it is killed or the channel closes, and the kernel then kills all that is left.

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "common/sys/process.hpp"
#include "common/sys/unix_socket.hpp"
#include "daemon/helpers/helper.hpp"
#include "daemon/helpers/init/starter.hpp"
#include "daemon/helpers/landlock.hpp"

#include <array>
#include <csignal>
#include <fcntl.h>
#include <iterator>
#include <map>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

namespace sandboxd::jail {
namespace {

constexpr int standardStreams = 3;

Fd watchChildren() {
    sigset_t signals;
    ::sigemptyset(&signals);
    ::sigaddset(&signals, SIGCHLD);
    checked(::sigprocmask(SIG_SETMASK, &signals, nullptr), "block SIGCHLD");
    return Fd(checked(::signalfd(-1, &signals, SFD_CLOEXEC), "watch for SIGCHLD"));
}

void sendSockets(int family, int type) {
    const std::size_t wanted = type == SOCK_STREAM ? maxDescriptorsPerMessage / 2 : 1;
    std::vector<Fd> sockets;
    std::vector<int> numbers;
    while (sockets.size() < wanted) {
        Fd socket(::socket(family, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
        if (!socket) {
            break;
        }
        numbers.push_back(sockets.emplace_back(std::move(socket)).get());
    }
    report(MessageType::Sockets, static_cast<std::uint32_t>(type), family, numbers);
}

class Init {
public:
    explicit Init(InitSpec spec) : starter_(std::move(spec)), children_(watchChildren()) {}

    [[noreturn]] void serve() {
        std::array<pollfd, 2> watched{{{children_.get(), POLLIN, 0}, {channelDescriptor, POLLIN, 0}}};
        while (true) {
            checked(TEMP_FAILURE_RETRY(::poll(watched.data(), watched.size(), -1)), "wait");
            if (watched[0].revents != 0) {
                reap();
            } else {
                obey(nextMessage());
            }
        }
    }

private:
    void obey(Message message) {
        if (message.type == MessageType::Start) {
            start(std::move(message));
        } else if (message.type == MessageType::OpenSockets) {
            sendSockets(message.value, static_cast<int>(message.subject));
        } else if (message.type == MessageType::SignalAll) {
            ::kill(-1, message.value);
        } else if (const auto found = groups_.find(message.subject); found != groups_.end()) {
            ::kill(-found->second, message.value);
        }
    }

    void start(Message message) {
        const auto process = readDocument<ProcessSpec>(message.descriptors.at(0).get());
        for (int stream = 0; stream < standardStreams; ++stream) {
            checked(::dup2(message.descriptors.at(static_cast<std::size_t>(stream) + 1).get(), stream), "set a stream");
        }
        std::vector<Fd> pipes(std::move_iterator(message.descriptors.begin() + 1 + standardStreams),
                              std::move_iterator(message.descriptors.end()));
        // The listener needs a free descriptor below the workload's own limit.
        message.descriptors.clear();
        const StartOutcome outcome = process.builtin ? starter_.startBuiltin(process)
                                                     : starter_.start(process, message.subject, std::move(pipes));
        // The numbers stay taken, by something harmless, so that nothing else is ever passed on under them.
        for (int stream = 0; stream < standardStreams; ++stream) {
            checked(::dup3(children_.get(), stream, O_CLOEXEC), "let go of a stream");
        }
        if (outcome.type == MessageType::Started) {
            groups_.emplace(message.subject, outcome.pid);
        }
        if (outcome.sessionLeader > 0) {
            sessionLeaders_.emplace(outcome.sessionLeader, message.subject);
        }
        report(outcome.type, message.subject, outcome.error,
               outcome.listener ? std::vector{outcome.listener.get()} : std::vector<int>());
    }

    void reap() {
        signalfd_siginfo ignored{};
        checked(::read(children_.get(), &ignored, sizeof ignored), "read SIGCHLD");
        int status = 0;
        for (pid_t pid = 0; (pid = ::waitpid(-1, &status, WNOHANG | WUNTRACED | __WALL)) > 0;) {
            if (WIFSTOPPED(status)) {
                passOnStop(pid);
                continue;
            }
            sessionLeaders_.erase(pid);
            std::erase_if(groups_, [&](const auto& group) {
                if (group.second == pid) {
                    report(MessageType::Exited, group.first, status);
                }
                return group.second == pid;
            });
        }
    }

    void passOnStop(pid_t stopped) {
        if (const auto leader = sessionLeaders_.find(stopped); leader != sessionLeaders_.end()) {
            ::kill(stopped, SIGCONT);
            report(MessageType::Stopped, leader->second);
        }
    }

    Starter starter_;
    Fd children_;
    /// Each started process leads a group.
    std::map<std::uint32_t, pid_t> groups_;
    std::map<pid_t, std::uint32_t> sessionLeaders_;
};

void runInit() {
    if (::getpid() != 1) {
        throw Error("the init is not process 1 of a namespace of its own");
    }
    checked(::close_range(channelDescriptor + 1, ~0U, 0), "close inherited descriptors");
    checked(::prctl(PR_SET_PDEATHSIG, SIGKILL), "follow the spawner");
    checked(::prctl(PR_SET_NAME, "sandboxd-init"), "set the name");
    ::umask(022);

    auto spec = readDocument<InitSpec>(expect(MessageType::Configure).descriptors.at(0).get());
    if (spec.confinement.closeAbstractSockets) {
        closeAbstractSockets();
    }
    Init init(std::move(spec));
    // This closes our memory and descriptors to the workload, which has our uid.
    checked(::prctl(PR_SET_DUMPABLE, 0), "hide the init");
    report(MessageType::Ready, 0, 0,
           {openPidfd(::getpid()).get(), openFile("/dev/pts", O_PATH | O_DIRECTORY).get(),
            Fd(checked(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), "make a socket")).get()});
    init.serve();
}

} // namespace
} // namespace sandboxd::jail

int main() {
    return sandboxd::jail::runHelper(sandboxd::jail::runInit);
}
