#include "daemon/command/console.hpp"

#include <algorithm>

namespace sandboxd {
namespace {

/// A stream that goes into the result is held in memory.
constexpr std::uint64_t maxCapturedBytes = 16 << 20;

std::optional<std::uint64_t> capFor(const Job& job) {
    const auto cap = job.policy().resources.outputBytes;
    if (job.service) {
        return std::nullopt; // its log keeps the newest bytes instead
    }
    return job.request.io == Io::Capture ? std::min(cap.value_or(maxCapturedBytes), maxCapturedBytes) : cap;
}

Task<> feed(AsyncFd pipe, std::string text) {
    co_await pipe.writeAll(text);
}

} // namespace

Console::Console(Loop& loop, const Job& job, int terminals, const evidence::Redactor& redactor, LogSink log,
                 std::function<void()> onOutput)
    : cap_(capFor(job)),
      recordedBytes_(job.policy().resources.recordedBytes),
      log_(std::move(log)),
      onOutput_(std::move(onOutput)),
      tasks_(loop) {
    if (job.workload && job.workload->expected) {
        unseen_.insert(job.workload->expected->contains.begin(), job.workload->expected->contains.end());
        unseen_.erase("");
    }
    Fd input = connectInput(loop, job.request);
    std::array<Pipe, 2> outputs{makePipe(), makePipe()};
    if (job.request.terminal) {
        terminal_.emplace(loop, terminals, *job.request.terminal);
        tasks_.spawn(terminal_->type(AsyncFd(loop, std::move(input))));
        input = terminal_->workloadEnd();
        outputs[0] = {terminal_->outputEnd(), duplicate(input.get())};
        outputs[1].write = duplicate(input.get());
    }
    workloadEnds_ = {std::move(input), std::move(outputs[0].write), std::move(outputs[1].write)};
    for (std::size_t index = 0; index < streams_.size(); ++index) {
        Stream& stream = streams_.at(index);
        stream.redacting = evidence::RedactingStream(redactor);
        connectOutput(loop, stream, std::move(outputs.at(index).read), job.request.io);
    }
}

Fd Console::connectInput(Loop& loop, const CommandRequest& request) {
    Pipe pipe = makePipe();
    if (request.io == Io::Descriptors) {
        callerEnds_.push_back(std::move(pipe.write));
    } else if (request.stdin_) {
        tasks_.spawn(feed(AsyncFd(loop, std::move(pipe.write)), *request.stdin_));
    }
    return std::move(pipe.read);
}

void Console::connectOutput(Loop& loop, Stream& stream, Fd source, Io io) {
    Pipe onward;
    if (io == Io::Descriptors) {
        onward = makePipe();
        callerEnds_.push_back(std::move(onward.read));
    } else if (!log_) {
        stream.captured.emplace();
    }
    stream.flow.emplace(loop, std::move(source), std::move(onward.write), cap_,
                        [this, &stream](std::string_view bytes) { take(stream, bytes); });
    tasks_.spawn(stream.flow->pump());
}

void Console::take(Stream& stream, std::string_view bytes) {
    if (stream.captured) {
        *stream.captured += bytes;
    }
    if (log_ || stream.recorded.size() < recordedBytes_) {
        store(stream, stream.redacting.feed(bytes));
    }
    if (!unseen_.empty()) {
        search(stream, bytes);
    }
    onOutput_();
}

void Console::store(Stream& stream, std::string_view redacted) {
    stream.recorded += redacted.substr(0, recordedBytes_ - stream.recorded.size());
    if (log_ && !redacted.empty()) {
        log_(redacted);
    }
}

void Console::search(Stream& stream, std::string_view bytes) {
    stream.tail += bytes;
    std::size_t longest = 0;
    std::erase_if(unseen_, [&](const std::string& text) {
        longest = std::max(longest, text.size());
        return stream.tail.find(text) != std::string::npos;
    });
    stream.tail.erase(0, stream.tail.size() - std::min(stream.tail.size(), longest));
}

void Console::resize(TerminalSize size) const {
    if (terminal_) {
        terminal_->resize(size);
    }
}

Task<> Console::finish(evidence::Result& result) {
    co_await tasks_.stop();
    for (Stream& stream : streams_) {
        stream.flow->drain();
        store(stream, stream.redacting.finish());
    }
    terminal_.reset();
    auto& [out, err] = streams_;
    result.stdout_ = std::move(out.recorded);
    result.stdoutBytes = out.flow->written();
    result.stdoutTruncated = out.flow->wasCut();
    result.stderr_ = std::move(err.recorded);
    result.stderrBytes = err.flow->written();
    result.stderrTruncated = err.flow->wasCut();
}

Task<> Console::flush() {
    for (Stream& stream : streams_) {
        co_await stream.flow->flush();
    }
}

std::optional<std::string> Console::takeCaptured(std::size_t stream) {
    return std::move(streams_.at(stream).captured);
}

} // namespace sandboxd
