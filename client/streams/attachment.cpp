#include "client/streams/attachment.hpp"

#include "client/output/blocking_write.hpp"
#include "client/streams/egress_prompt.hpp"
#include "client/streams/input_pump.hpp"
#include "client/streams/output_pump.hpp"
#include "client/streams/signals.hpp"
#include "client/streams/terminal.hpp"
#include "common/json/codec.hpp"
#include "common/rpc/egress_methods.hpp"
#include "common/rpc/methods.hpp"
#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "common/terminal/escape_scanner.hpp"
#include "common/terminal/terminal_modes.hpp"

#include <array>
#include <atomic>
#include <chrono>
#include <csignal>
#include <deque>
#include <exception>
#include <memory>
#include <poll.h>
#include <sys/socket.h>
#include <thread>

namespace sandboxd::client {
namespace {

/// What the command has done to the caller's terminal.
struct Screen {
    EscapeScanner scanner;
    TerminalModes modes;
};

class Attachment {
public:
    Attachment(Connection& daemon, const std::string& runId, const AttachOptions& options)
        : daemon_(daemon), runId_(runId), options_(options) {}

    Ending follow() {
        claimTerminal();
        startPumps(options_.destinations);
        while (!answered_ || reports_) {
            if (!answered_ && daemon_.hasMessage()) {
                onMessage();
            } else {
                awaitEvent();
            }
        }
        if (screen_) {
            std::ignore =
                writeBlocking(options_.destinations.out, screen_->modes.leave() + (ending_.detached ? "\r\n" : ""));
        }
        if (failure_) {
            std::rethrow_exception(failure_);
        }
        return std::move(ending_);
    }

private:
    void startPumps(Destinations destinations) {
        std::vector<Fd> pipes = daemon_.takeDescriptors();
        if (pipes.size() != 3 + options_.pipes.size()) {
            throw Error("the daemon did not send the command's streams", "compare versions with: sandboxctl status");
        }
        Pipe reports = makePipe();
        reports_ = std::move(reports.read);
        if (!options_.detachKey) {
            inputs_.emplace_back(STDIN_FILENO, std::move(pipes[0]), pause_);
        } else if (options_.withTerminal) {
            Pipe pressed = makePipe();
            keyPressed_ = std::move(pressed.read);
            inputs_.emplace_back(STDIN_FILENO, std::move(pipes[0]), pause_,
                                 KeyWatch{*options_.detachKey, std::move(pressed.write)});
        }
        if (options_.detachKey && options_.withTerminal && ::isatty(destinations.out) != 0) {
            screen_ = std::make_shared<Screen>();
        }
        const auto tap = [screen = screen_, shown = shownBytes_](std::string_view bytes) {
            *shown += bytes.size();
            if (screen) {
                screen->scanner.feed(bytes, [&](std::string_view piece) { screen->modes.see(piece); });
            }
        };
        startOutputPump(std::move(pipes[1]), duplicate(destinations.out), destinations.limit, "stdout",
                        duplicate(reports.write.get()), pause_, tap);
        startOutputPump(std::move(pipes[2]), duplicate(destinations.err), destinations.limit, "stderr",
                        duplicate(reports.write.get()), pause_);
        for (std::size_t index = 0; index < options_.pipes.size(); ++index) {
            const auto [number, isOutput] = options_.pipes[index];
            if (isOutput) {
                // The pump closes it, so that its reader sees the end as soon as the command makes one.
                startOutputPump(std::move(pipes[3 + index]), Fd(number), SIZE_MAX, "/dev/fd/" + std::to_string(number),
                                duplicate(reports.write.get()), pause_);
            } else {
                inputs_.emplace_back(number, std::move(pipes[3 + index]), pause_);
            }
        }
    }

    void awaitEvent() {
        // With no events asked for, the reports wake us only when all pumps have closed them.
        std::array<pollfd, 5> watched{{{.fd = signals_.fd(), .events = POLLIN},
                                       {.fd = answered_ ? -1 : daemon_.fd(), .events = POLLIN},
                                       {.fd = reports_.get()},
                                       {.fd = keyPressed_.get(), .events = POLLIN},
                                       {.fd = prompt_ ? prompt_->fd() : -1, .events = POLLIN}}};
        const int timeoutMs = awaitsTerminal_ ? foregroundCheckMs : prompt_ ? prompt_->timeoutMs() : -1;
        checked(TEMP_FAILURE_RETRY(::poll(watched.data(), watched.size(), timeoutMs)), "wait for the command");
        if (awaitsTerminal_) {
            claimTerminal();
        }
        if (watched[0].revents != 0) {
            onSignal(signals_.take());
        }
        if ((watched[3].revents & POLLIN) != 0) {
            detach();
        }
        if (watched[3].revents != 0) {
            keyPressed_.reset();
        }
        if (watched[1].revents != 0 && !answered_) {
            onMessage();
        }
        if (watched[2].revents != 0) {
            ending_.lostOutput = readAll(reports_.get(), "the pumps' reports");
            reports_.reset();
        }
        if (prompt_) {
            prompt_->step();
        }
    }

    /// A program with a terminal of its own can draw anything and wants every key, so no question is safe beside it.
    void onQuestions(std::vector<rpc::Question> questions) {
        if (options_.withTerminal) {
            if (!rungFor_.among(questions).empty()) {
                QuestionTerminal().write("\a");
            }
            return;
        }
        if (!prompt_) {
            prompt_.emplace(daemon_, pause_);
        }
        prompt_->update(std::move(questions));
    }

    void leaveTerminal() {
        if (prompt_) {
            prompt_->withdraw();
        }
        rawMode_.leave();
    }

    void onMessage() {
        try {
            Message message = daemon_.receive();
            if (message.method == rpc::runStopped.name) {
                stopWithCommand(fromJson<rpc::RunStopped>(message.body));
            }
            if (message.method == rpc::egressQuestions.name) {
                onQuestions(fromJson<rpc::QuestionList>(message.body).questions);
            }
            if (!message.method.empty()) {
                return;
            }
            ending_.result = std::move(message.body);
        } catch (const Error&) {
            failure_ = std::current_exception(); // what was written is still delivered
        }
        answered_ = true;
        prompt_.reset();
        inputs_.clear();
    }

    /// The daemon then closes the pipes, and so the pumps end.
    void detach() {
        if (!std::exchange(answered_, true)) {
            ending_.detached = true;
            ::shutdown(daemon_.fd(), SHUT_RDWR);
            prompt_.reset();
            inputs_.clear();
        }
    }

    void onSignal(int signal) {
        // Without a terminal of the command's, the usual detach key arrives as SIGQUIT.
        if (options_.detachKey && !answered_ && (signal == SIGHUP || signal == SIGTERM || signal == SIGQUIT)) {
            detach();
            return;
        }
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
            leaveTerminal();
            takeDefaultAction(signal);
        }
    }

    void suspend() {
        // The workload leads a session of its own, and the kernel discards SIGTSTP for such a group.
        if (!options_.detachKey) {
            forward(SIGSTOP);
        }
        leaveTerminal();
        stopUntilContinued();
    }

    /// As Ctrl-Z would if the command ran directly, this stops the caller's whole job.
    void stopWithCommand(const rpc::RunStopped& stop) {
        // A full-screen program has just put the screen back, which must show before the shell's prompt does.
        const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(1);
        while (*shownBytes_ < stop.outputBytes && std::chrono::steady_clock::now() < deadline) {
            std::this_thread::sleep_for(std::chrono::milliseconds(2));
        }
        rawMode_.leave();
        ::kill(0, SIGTSTP);
        stopUntilContinued();
    }

    void stopUntilContinued() {
        takeDefaultAction(SIGTSTP);
        // Not left to SIGCONT: without job control the kernel does not stop us, and none comes.
        claimTerminal();
        forward(SIGCONT);
    }

    void claimTerminal() {
        awaitsTerminal_ = options_.withTerminal && !rawMode_.enter();
        if (!awaitsTerminal_) {
            resize(); // a job gets no SIGWINCH while another has the terminal
        }
    }

    void forward(int signal) {
        daemon_.notify(rpc::runSignal.name, toJson(rpc::SignalRequest{.id = runId_, .signal = signal}));
    }

    void resize() {
        if (options_.withTerminal) {
            daemon_.notify(rpc::runResize.name, toJson(rpc::ResizeRequest{terminalSize(), runId_}));
        }
    }

    Connection& daemon_;
    const std::string& runId_;
    const AttachOptions& options_;
    bool awaitsTerminal_ = false;
    bool answered_ = false;
    // In this order, the terminal is restored before a pending signal can end the process.
    SignalQueue signals_;
    RawMode rawMode_;
    std::shared_ptr<PumpPause> pause_ = std::make_shared<PumpPause>();
    std::deque<InputPump> inputs_;
    /// It goes before the pumps, which cannot end while it keeps them paused.
    std::optional<EgressPrompt> prompt_;
    NewQuestions rungFor_;
    std::shared_ptr<std::atomic<std::uint64_t>> shownBytes_ = std::make_shared<std::atomic<std::uint64_t>>();
    Fd reports_;
    Fd keyPressed_;
    /// The output pump's, until it has ended.
    std::shared_ptr<Screen> screen_;
    Ending ending_;
    std::exception_ptr failure_;
};

} // namespace

Ending attach(Connection& daemon, const std::string& runId, const AttachOptions& options) {
    return Attachment(daemon, runId, options).follow();
}

} // namespace sandboxd::client
