#include "daemon/api/command_calls.hpp"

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

/// Sends `run.started` and then, if the caller takes no descriptors, all that comes from `ends`.
Task<> handOver(Loop& loop, const Command& command, std::vector<Fd> ends, Io io, Caller& caller,
                std::vector<std::string> notices) {
    const rpc::RunStarted started{command.id(), std::move(notices), command.plan().process.terminal};
    std::vector<Fd> descriptors;
    if (io == Io::Descriptors) {
        descriptors.swap(ends);
    }
    co_await caller.notify(rpc::runStarted, started, std::move(descriptors));
    if (io == Io::Notifications) {
        TaskGroup streams(loop);
        streams.spawn(notifyOutput(AsyncFd(loop, std::move(ends[1])), {command.id(), rpc::Stream::Stdout}, caller));
        streams.spawn(notifyOutput(AsyncFd(loop, std::move(ends[2])), {command.id(), rpc::Stream::Stderr}, caller));
        co_await withCleanup(streams.join(), streams.stop());
    }
}

Task<> notifyStops(Command& command, Caller& caller) {
    rpc::RunStopped stop{.runId = command.id()};
    while (true) {
        stop.outputBytes = co_await command.nextStop();
        co_await caller.notify(rpc::runStopped, stop);
    }
}

Task<> accompany(Loop& loop, Command& command, Caller& caller) {
    const bool started = co_await command.started();
    if (started && command.detached() != nullptr) {
        co_return;
    }
    const std::vector<std::string>& notices = command.recorder()->openingNotices();
    if (started) {
        Task<> streams = handOver(loop, command, command.takeCallerEnds(), command.job().request.io, caller, notices);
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

Task<> view(Loop& loop, Command& command, Io io, Caller& caller) {
    std::vector<Fd> theirs;
    TaskGroup viewer(loop);
    if (io != Io::Capture) {
        std::array<Pipe, 3> pipes{makePipe(), makePipe(), makePipe()};
        for (Fd* end : {&pipes[0].write, &pipes[1].read, &pipes[2].read}) {
            theirs.push_back(std::move(*end));
        }
        viewer.spawn(command.detached()->serve(
            {std::move(pipes[0].read), std::move(pipes[1].write), std::move(pipes[2].write)}));
        command.redraw();
    }
    const auto follow = [&]() -> Task<> {
        Task<> streams = handOver(loop, command, std::move(theirs), io, caller, {});
        co_await std::move(streams);
        co_await viewer.join();
        co_await command.ended();
    };
    co_await withCleanup(follow(), viewer.stop());
}

} // namespace

Task<rpc::RunResult> attend(Loop& loop, std::shared_ptr<Command> command, Caller& caller) {
    const bool accompanied = co_await finishesBefore(caller.gone(), accompany(loop, *command, caller));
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

Task<rpc::RunResult> attachTo(Loop& loop, std::shared_ptr<Command> command, Io io, Caller& caller) {
    co_await finishesBefore(caller.gone(), view(loop, *command, io, caller));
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
