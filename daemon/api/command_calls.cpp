#include "daemon/api/command_calls.hpp"

#include "common/rpc/egress_methods.hpp"
#include "common/rpc/methods.hpp"
#include "common/text/prefix.hpp"
#include "daemon/api/convert.hpp"
#include "daemon/rpc/caller.hpp"

namespace sandboxd {
namespace {

Task<> notifyOutput(AsyncFd pipe, rpc::RunOutput piece, Caller& caller) {
    std::vector<char> buffer(32 << 10);
    std::string unsent;
    for (std::size_t count = 1; count != 0;) {
        count = co_await pipe.read(buffer);
        unsent.append(buffer.data(), count);
        // With half a character in it, a piece could not travel as a JSON string.
        piece.text = unsent.substr(0, count == 0 ? unsent.size() : wholeCharacters(unsent));
        unsent.erase(0, piece.text.size());
        if (!piece.text.empty()) {
            co_await caller.notify(rpc::runOutput, piece);
        }
    }
}

/// Counts a caller's person as there from before the command starts, and sends the questions once it has.
class Attendance {
public:
    Attendance(const DaemonContext& context, const Command& command, bool attended) : sending_(context.loop) {
        if (attended) {
            watcher_.emplace(context.questions, [&command](const net::Asker& asker) {
                return asker.runId == command.record().parentRunId.value_or(command.id());
            });
        }
    }

    void begin(Caller& caller) {
        if (watcher_) {
            watcher_->wakeIfAnyWaits();
            sending_.spawn(notifyQuestions(*watcher_, caller));
        }
    }
    /// Await it before destruction.
    Task<> stop() { co_await sending_.stop(); }

private:
    std::optional<net::QuestionBoard::Watcher> watcher_;
    TaskGroup sending_;
};

/// Sends `run.started` and then, if the caller takes no descriptors, all that comes from `ends`.
Task<> handOver(Loop& loop, const Command& command, std::vector<Fd> ends, Io io, Caller& caller,
                std::vector<std::string> notices, Attendance& attendance) {
    const rpc::RunStarted started{command.id(), std::move(notices), command.plan().process.terminal};
    std::vector<Fd> descriptors;
    if (io == Io::Descriptors) {
        descriptors.swap(ends);
    }
    co_await caller.notify(rpc::runStarted, started, std::move(descriptors));
    attendance.begin(caller);
    if (io == Io::Notifications) {
        TaskGroup streams(loop);
        streams.spawn(notifyOutput(AsyncFd(loop, std::move(ends[1])), {command.id(), rpc::Stream::Stdout}, caller));
        streams.spawn(notifyOutput(AsyncFd(loop, std::move(ends[2])), {command.id(), rpc::Stream::Stderr}, caller));
        co_await withCleanup(streams.join(), streams.stop());
    }
}

/// A viewer of a detached command has had other output than the command's whole: `queuedForViewer`.
Task<> notifyStops(Command& command, Caller& caller, const std::uint64_t* queuedForViewer = nullptr) {
    rpc::RunStopped stop{.runId = command.id()};
    while (true) {
        const std::uint64_t written = co_await command.nextStop();
        stop.outputBytes = queuedForViewer != nullptr ? *queuedForViewer : written;
        co_await caller.notify(rpc::runStopped, stop);
    }
}

Task<> accompany(Loop& loop, Command& command, Caller& caller, Attendance& attendance) {
    const bool started = co_await command.started();
    if (started && command.detached() != nullptr) {
        co_return;
    }
    const std::vector<std::string>& notices = command.recorder()->openingNotices();
    if (started) {
        Task<> streams =
            handOver(loop, command, command.takeCallerEnds(), command.job().request.io, caller, notices, attendance);
        co_await std::move(streams);
    }
    if (started && command.plan().process.stoppable) {
        co_await finishesBefore(command.ended(), notifyStops(command, caller));
    }
    co_await command.ended();
    // A caller that only waits for its answer finds them there.
    if (started && command.job().request.io == Io::Capture && !command.job().request.terminal) {
        command.result().notices.insert(command.result().notices.begin(), notices.begin(), notices.end());
    }
}

rpc::RunResult resultSoFar(const Command& command) {
    return {.runId = command.id(),
            .notices = command.recorder()->openingNotices(),
            .evidence = command.recorder()->snapshot(),
            .detached = true};
}

Task<> view(Loop& loop, Command& command, Io io, Caller& caller, Attendance& attendance) {
    std::vector<Fd> theirs;
    std::uint64_t queued = 0;
    TaskGroup viewer(loop);
    if (io != Io::Capture) {
        std::array<Pipe, 3> pipes{makePipe(), makePipe(), makePipe()};
        for (Fd* end : {&pipes[0].write, &pipes[1].read, &pipes[2].read}) {
            theirs.push_back(std::move(*end));
        }
        viewer.spawn(command.detached()->serve(
            {std::move(pipes[0].read), std::move(pipes[1].write), std::move(pipes[2].write)}, queued));
        command.redraw();
    }
    const auto follow = [&]() -> Task<> {
        Task<> streams = handOver(loop, command, std::move(theirs), io, caller, {}, attendance);
        co_await std::move(streams);
        if (io == Io::Descriptors && command.plan().process.stoppable && command.isRunning()) {
            co_await finishesBefore(viewer.join(), notifyStops(command, caller, &queued));
        }
        co_await viewer.join();
        co_await command.ended();
    };
    co_await withCleanup(follow(), viewer.stop());
}

} // namespace

Task<> notifyQuestions(net::QuestionBoard::Watcher& watcher, Caller& caller) {
    while (true) {
        std::vector<net::Question> waiting = co_await watcher.next();
        const rpc::QuestionList list{convert<std::vector<rpc::Question>>(std::move(waiting))};
        co_await caller.notify(rpc::egressQuestions, list);
    }
}

Task<rpc::RunResult> attend(const DaemonContext& context, std::shared_ptr<Command> command, bool attended,
                            Caller& caller) {
    Attendance attendance(context, *command, attended);
    const bool accompanied = co_await finishesBefore(
        caller.gone(), withCleanup(accompany(context.loop, *command, caller, attendance), attendance.stop()));
    if (command->detached() != nullptr) {
        co_return resultSoFar(*command);
    }
    if (!accompanied) {
        command->cancel("its client went away");
        co_await command->ended();
        command->takeCallerEnds();
    }
    co_return convert<rpc::RunResult>(std::move(command->result()));
}

Task<rpc::RunResult> attachTo(const DaemonContext& context, std::shared_ptr<Command> command, Io io, bool attended,
                              Caller& caller) {
    Attendance attendance(context, *command, attended);
    co_await finishesBefore(caller.gone(),
                            withCleanup(view(context.loop, *command, io, caller, attendance), attendance.stop()));
    if (!command->hasEnded()) {
        co_return resultSoFar(*command);
    }
    auto result = convert<rpc::RunResult>(command->result());
    if (io == Io::Capture) {
        result.stdout_ = command->detached()->recent(0);
        result.stderr_ = command->detached()->recent(1);
    }
    co_return result;
}

} // namespace sandboxd
