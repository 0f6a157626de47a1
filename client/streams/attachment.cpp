#include "client/streams/attachment.hpp"

#include "client/streams/input_pump.hpp"
#include "client/streams/output_pump.hpp"
#include "client/streams/signals.hpp"
#include "client/streams/terminal.hpp"
#include "common/json/codec.hpp"
#include "common/rpc/methods.hpp"
#include "common/sys/error.hpp"
#include "common/sys/file.hpp"

#include <array>
#include <exception>
#include <poll.h>

namespace sandboxd::client {
namespace {

class Attachment {
public:
    Attachment(Connection& daemon, const std::string& runId, bool withTerminal)
        : daemon_(daemon), runId_(runId), withTerminal_(withTerminal) {}

    Ending follow(Destinations destinations) {
        claimTerminal();
        startPumps(destinations);
        while (!answered_ || reports_) {
            if (!answered_ && daemon_.hasMessage()) {
                onMessage();
            } else {
                awaitEvent();
            }
        }
        if (failure_) {
            std::rethrow_exception(failure_);
        }
        return std::move(ending_);
    }

private:
    void startPumps(Destinations destinations) {
        std::vector<Fd> pipes = daemon_.takeDescriptors();
        if (pipes.size() != 3) {
            throw Error("the daemon did not send the command's streams", "compare versions with: sandboxctl status");
        }
        Pipe reports = makePipe();
        reports_ = std::move(reports.read);
        input_.emplace(std::move(pipes[0]));
        startOutputPump(std::move(pipes[1]), destinations.out, destinations.limit, "stdout",
                        duplicate(reports.write.get()));
        startOutputPump(std::move(pipes[2]), destinations.err, destinations.limit, "stderr", std::move(reports.write));
    }

    void awaitEvent() {
        // With no events asked for, the reports wake us only when both pumps have closed them.
        std::array<pollfd, 3> watched{{{.fd = signals_.fd(), .events = POLLIN},
                                       {.fd = answered_ ? -1 : daemon_.fd(), .events = POLLIN},
                                       {.fd = reports_.get()}}};
        checked(TEMP_FAILURE_RETRY(::poll(watched.data(), watched.size(), awaitsTerminal_ ? foregroundCheckMs : -1)),
                "wait for the command");
        if (awaitsTerminal_) {
            claimTerminal();
        }
        if (watched[0].revents != 0) {
            onSignal(signals_.take());
        }
        if (watched[1].revents != 0) {
            onMessage();
        }
        if (watched[2].revents != 0) {
            ending_.lostOutput = readAll(reports_.get(), "the pumps' reports");
            reports_.reset();
        }
    }

    void onMessage() {
        try {
            Message message = daemon_.receive();
            if (!message.method.empty()) {
                return;
            }
            ending_.result = std::move(message.body);
        } catch (const Error&) {
            failure_ = std::current_exception(); // what was written is still delivered
        }
        answered_ = true;
        input_.reset();
    }

    void onSignal(int signal) {
        switch (signal) {
        case SIGWINCH:
            resize();
            return;
        case SIGCONT:
            claimTerminal();
            return;
        case SIGTSTP:
            suspend();
            return;
        case SIGINT:
        case SIGTERM:
        case SIGHUP:
        case SIGQUIT:
        case SIGUSR1:
        case SIGUSR2:
            if (!answered_) {
                ending_.forwardedInterrupt |= signal == SIGINT;
                forward(signal);
                return;
            }
            [[fallthrough]];
        default:
            rawMode_.leave();
            takeDefaultAction(signal);
        }
    }

    void suspend() {
        // The workload leads a session of its own, and the kernel discards SIGTSTP for such a group.
        forward(SIGSTOP);
        rawMode_.leave();
        takeDefaultAction(SIGTSTP);
        // Not left to SIGCONT: without job control the kernel does not stop us, and none comes.
        claimTerminal();
        forward(SIGCONT);
    }

    void claimTerminal() {
        awaitsTerminal_ = withTerminal_ && !rawMode_.enter();
        if (!awaitsTerminal_) {
            resize(); // a job gets no SIGWINCH while another has the terminal
        }
    }

    void forward(int signal) {
        daemon_.notify(rpc::runSignal.name, toJson(rpc::SignalRequest{.id = runId_, .signal = signal}));
    }

    void resize() {
        if (withTerminal_) {
            daemon_.notify(rpc::runResize.name, toJson(rpc::ResizeRequest{terminalSize(), runId_}));
        }
    }

    Connection& daemon_;
    const std::string& runId_;
    bool withTerminal_;
    bool awaitsTerminal_ = false;
    bool answered_ = false;
    // In this order, the terminal is restored before a pending signal can end the process.
    SignalQueue signals_;
    RawMode rawMode_;
    std::optional<InputPump> input_;
    Fd reports_;
    Ending ending_;
    std::exception_ptr failure_;
};

} // namespace

Ending attach(Connection& daemon, const std::string& runId, Destinations destinations, bool withTerminal) {
    return Attachment(daemon, runId, withTerminal).follow(destinations);
}

} // namespace sandboxd::client
