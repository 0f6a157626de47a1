#include "daemon/transfer/file_command.hpp"

#include "common/sys/error.hpp"
#include "daemon/helpers/tree_stream.hpp"
#include "daemon/loop/workers.hpp"

#include <boost/algorithm/string/split.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <csignal>
#include <fmt/format.h>
#include <fmt/ranges.h>

namespace sandboxd {
namespace {

constexpr std::size_t maxComplaintBytes = 16 << 10;

Task<> cancelWhenAbandoned(const FileAccess& access, std::shared_ptr<Command> command) {
    co_await access.abandoned();
    command->cancel("its client went away");
}

Task<> readComplaints(AsyncFd pipe, std::string& text) {
    std::array<char, 4096> buffer{};
    for (std::size_t count = 1; count != 0;) {
        count = co_await pipe.read(buffer);
        text.append(buffer.data(), std::min(count, maxComplaintBytes - text.size()));
    }
}

std::vector<std::string> linesOf(const std::string& text) {
    std::vector<std::string> lines;
    if (!text.empty()) {
        boost::split(lines, boost::trim_copy(text), [](char letter) { return letter == '\n'; });
    }
    return lines;
}

} // namespace

Task<FileOutcome> runFileCommand(const FileAccess& access, std::vector<std::string> title,
                                 std::vector<std::string> operation, FileCarrier carry) {
    CommandRequest request{.command = std::move(title), .io = Io::Descriptors};
    const std::shared_ptr<Command> command = access.begin(std::move(request), std::move(operation));
    TaskGroup watcher(access.context.loop);
    TaskGroup reader(access.context.loop);
    watcher.spawn(cancelWhenAbandoned(access, command));

    std::string complaints;
    std::optional<std::string> failure;
    bool cutOff = false;
    const bool started = co_await command->started();
    if (started) {
        std::vector<Fd> ends = command->takeCallerEnds();
        reader.spawn(readComplaints(AsyncFd(access.context.loop, std::move(ends[2])), complaints));
        auto job = [&] { carry(std::move(ends[0]), std::move(ends[1]), *command->sandboxPlan()); };
        try {
            co_await access.context.workers.run(job);
        } catch (const jail::CutOff& error) {
            cutOff = true;
            failure = error.what();
        } catch (const std::exception& error) {
            failure = error.what();
        }
    }
    co_await command->ended();
    co_await reader.join();
    co_await watcher.stop();

    const RunResult& result = command->result();
    FileOutcome outcome{command->id(), linesOf(complaints), command->recorder()->openingNotices()};
    const evidence::Status status = result.evidence.status;
    if (!started || (status != evidence::Status::Completed && status != evidence::Status::Failed) ||
        result.evidence.result.signal == SIGKILL) {
        throw Error(result.evidence.result.reason);
    }
    // When one side fails the other is cut off, and says only that.
    if (failure && (!cutOff || outcome.errors.empty())) {
        throw Error(*failure);
    }
    if (failure) {
        requireWhole(outcome);
    }
    if (result.exitCode != 0 && outcome.errors.empty()) {
        throw Error(result.evidence.result.reason);
    }
    outcome.notices.insert(outcome.notices.end(), result.notices.begin(), result.notices.end());
    outcome.errors.insert(outcome.errors.end(), result.errors.begin(), result.errors.end());
    co_return outcome;
}

void requireWhole(const FileOutcome& outcome) {
    if (!outcome.errors.empty()) {
        throw Error(fmt::format("{}", fmt::join(outcome.errors, "; ")));
    }
}

} // namespace sandboxd
