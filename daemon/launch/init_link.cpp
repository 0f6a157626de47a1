#include "daemon/launch/init_link.hpp"

#include "common/sys/error.hpp"
#include "common/sys/process.hpp"

#include <algorithm>
#include <csignal>
#include <iterator>
#include <netinet/in.h>
#include <sys/socket.h>

namespace sandboxd {
namespace {

using jail::MessageType;

constexpr auto socketPatience = std::chrono::seconds(10);
constexpr auto finishPatience = std::chrono::seconds(20);

template <typename Value>
std::optional<Value> socketOption(int socket, int name) {
    Value value{};
    socklen_t size = sizeof value;
    return ::getsockopt(socket, SOL_SOCKET, name, &value, &size) == 0 ? std::optional(value) : std::nullopt;
}

bool isSeccompListener(const Fd& file) {
    std::error_code failure;
    return std::filesystem::read_symlink(procPath(file.get()), failure) == "anon_inode:seccomp notify";
}

} // namespace

InitLink::InitLink(Loop& loop, AsyncChannel channel, Fd pidfd, int socket)
    : loop_(loop),
      channel_(std::move(channel)),
      pidfd_(loop, std::move(pidfd)),
      network_(socketOption<std::uint64_t>(socket, SO_NETNS_COOKIE)),
      delivered_(loop),
      dead_(loop),
      tasks_(loop) {
    tasks_.spawn(listen());
    tasks_.spawn(watch());
}

std::shared_ptr<JailedProcess> InitLink::start(const ProcessSpec& process, std::span<const Fd> streams) {
    const Fd document = jail::writeDocument(process);
    std::vector<int> descriptors{document.get()};
    std::ranges::transform(streams, std::back_inserter(descriptors), &Fd::get);
    if (killed_ || isDead() || !channel_.send(MessageType::Start, started_, 0, descriptors)) {
        throw Error("the sandbox has ended");
    }
    auto made = std::make_shared<JailedProcess>(loop_);
    made->number = started_++;
    processes_.emplace(made->number, made);
    return made;
}

void InitLink::signal(const JailedProcess& process, int number) {
    channel_.send(MessageType::Signal, process.number, number);
}

Task<Fd> InitLink::socket(int family, int type) {
    if (!network_) {
        throw Error("this kernel cannot tell which network a socket belongs to", "use Linux 5.14 or later");
    }
    SocketStock& stock = stocks_[{family, type}];
    while (stock.sockets.empty()) {
        if (!stock.ordered) {
            if (!isDead()) {
                std::ignore = duplicate(pidfd_.get()); // with no room for even one, this throws the true cause
            }
            stock.ordered =
                !isDead() && channel_.send(MessageType::OpenSockets, static_cast<std::uint32_t>(type), family);
        }
        delivered_.reset();
        const bool answered = stock.ordered && co_await delivered_.waitFor(socketPatience);
        if (!answered || isDead()) {
            throw Error("the sandbox gave no socket of its network");
        }
    }
    Fd socket = std::move(stock.sockets.back());
    stock.sockets.pop_back();
    if (!socket) {
        throw Error("cannot get a socket in the sandbox's network");
    }
    co_return socket;
}

void InitLink::stock(jail::Message message) {
    const auto type = static_cast<int>(message.subject);
    const auto found = stocks_.find({message.value, type});
    if (found == stocks_.end() || !std::exchange(found->second.ordered, false)) {
        return;
    }
    std::erase_if(message.descriptors, [&](const Fd& socket) {
        return socketOption<std::uint64_t>(socket.get(), SO_NETNS_COOKIE) != network_ ||
               socketOption<int>(socket.get(), SO_DOMAIN) != message.value ||
               socketOption<int>(socket.get(), SO_PROTOCOL) != (type == SOCK_STREAM ? IPPROTO_TCP : IPPROTO_UDP);
    });
    // An empty one fails the caller who takes it, so that nobody asks for ever.
    message.descriptors.resize(std::max<std::size_t>(message.descriptors.size(), 1));
    found->second.sockets = std::move(message.descriptors);
    delivered_.set();
}

void InitLink::hear(jail::Message message) {
    if (message.type == MessageType::Sockets) {
        stock(std::move(message));
        return;
    }
    workloadHasRun_ = workloadHasRun_ || message.type == MessageType::Starting;
    const auto found = processes_.find(message.subject);
    if (found == processes_.end() || message.type == MessageType::Starting) {
        return;
    }
    JailedProcess& process = *found->second;
    if (message.type == MessageType::Stopped) {
        process.stopped.set();
        return;
    }
    if (message.type == MessageType::Exited) {
        process.status = message.value;
    } else if (!process.answer) {
        process.answer = message.type;
        process.error = message.value;
        process.answerIsCertain = !workloadHasRun_;
        if (!message.descriptors.empty() && isSeccompListener(message.descriptors.front())) {
            process.listener = std::move(message.descriptors.front());
        }
    }
    process.answered.set();
    if (message.type != MessageType::Started) {
        process.ended.set();
        processes_.erase(found);
    }
}

Task<> InitLink::listen() {
    while (true) {
        auto message = co_await channel_.next();
        if (!message) {
            break;
        }
        hear(std::move(*message));
    }
    kill();
}

Task<> InitLink::watch() {
    co_await pidfd_.readable();
    while (auto message = channel_.nextWithoutWaiting()) {
        hear(std::move(*message));
    }
    for (const auto& [number, process] : std::exchange(processes_, {})) {
        process->answered.set();
        process->ended.set();
    }
    dead_.set();
    delivered_.set();
}

void InitLink::kill() {
    if (std::exchange(killed_, true)) {
        return;
    }
    std::vector<std::shared_ptr<JailedProcess>> finishing;
    for (const auto& [number, process] : processes_) {
        if (process->mustFinish) {
            finishing.push_back(process);
        }
    }
    if (finishing.empty()) {
        signalPidfd(pidfd_.get(), SIGKILL);
    } else {
        tasks_.spawn(killAfter(std::move(finishing)));
    }
}

Task<> InitLink::killAfter(std::vector<std::shared_ptr<JailedProcess>> finishing) {
    signalAll(SIGSTOP);
    const Clock::time_point deadline = Clock::now() + finishPatience;
    for (const auto& process : finishing) {
        signal(*process, SIGCONT);
        co_await process->ended.waitFor(deadline - Clock::now());
    }
    signalPidfd(pidfd_.get(), SIGKILL);
}

Task<> InitLink::close() {
    kill();
    co_await dead_.wait();
    co_await tasks_.stop();
    stocks_.clear();
    channel_.close();
    pidfd_.close();
}

} // namespace sandboxd
