#pragma once

#include "daemon/launch/async_channel.hpp"
#include "daemon/loop/task_group.hpp"
#include "daemon/loop/waiting.hpp"

#include <map>
#include <memory>
#include <span>
#include <sys/socket.h>

namespace sandboxd {

/// A process that the init was asked to start.
struct JailedProcess {
    explicit JailedProcess(Loop& loop) : answered(loop), stopped(loop), ended(loop) {}

    std::uint32_t number = 0;
    AsyncEvent answered;
    /// Started, or why not. None if the sandbox ended first.
    std::optional<jail::MessageType> answer;
    int error = 0;
    /// The answer came before any code of the workload's had run, so it is the init's own.
    bool answerIsCertain = false;
    /// Cutting it short would leave files half moved, so `kill` gives it a moment.
    bool mustFinish = false;
    /// Where its denied calls arrive.
    Fd listener;

    /// Set whenever a stoppable one stops.
    AsyncEvent stopped;
    AsyncEvent ended;
    /// As from wait(2). None if it went down with the sandbox.
    std::optional<int> status;
};

/// All dealings with a running init. Nothing that it says is dangerous to believe: its end is seen through a pidfd,
/// and each descriptor that it sends is checked.
class InitLink {
public:
    /// `socket` is any socket of the sandbox's network.
    InitLink(Loop& loop, AsyncChannel channel, Fd pidfd, int socket);

    std::shared_ptr<JailedProcess> start(const ProcessSpec& process, std::span<const Fd> streams);
    void signal(const JailedProcess& process, int number);
    void signalAll(int number) { channel_.send(jail::MessageType::SignalAll, 0, number); }
    /// A new TCP or UDP socket of the sandbox's network.
    Task<Fd> socket(int family, int type = SOCK_STREAM);

    /// The kernel ends every process of the sandbox with its init. While one `mustFinish`, the others are frozen.
    void kill();
    [[nodiscard]] int pidfd() const { return pidfd_.get(); }
    [[nodiscard]] bool isDead() const { return dead_.isSet(); }
    /// These end when no process of the sandbox is left. False if the time ran out first.
    Task<> dies() { return dead_.wait(); }
    Task<bool> diesWithin(Clock::duration limit) { return dead_.waitFor(limit); }
    /// Await it before destruction.
    Task<> close();

private:
    struct SocketStock {
        std::vector<Fd> sockets;
        bool ordered = false;
    };

    Task<> listen();
    Task<> watch();
    Task<> killAfter(std::vector<std::shared_ptr<JailedProcess>> finishing);
    void hear(jail::Message message);
    void stock(jail::Message message);

    Loop& loop_;
    AsyncChannel channel_;
    AsyncFd pidfd_;
    std::optional<std::uint64_t> network_;
    std::map<std::uint32_t, std::shared_ptr<JailedProcess>> processes_;
    std::uint32_t started_ = 0;
    bool workloadHasRun_ = false;
    bool killed_ = false;
    /// By family and type.
    std::map<std::pair<int, int>, SocketStock> stocks_;
    AsyncEvent delivered_;
    AsyncEvent dead_;
    TaskGroup tasks_;
};

} // namespace sandboxd
